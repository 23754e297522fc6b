#pragma once

#include <set>
#include <vector>

#include "http/url.hpp"
#include "ops/alerts/alert.hpp"
#include "ops/alerts/signature.hpp"

namespace layby::ops {

struct AlertRules {
  /// The minimum time between two messages that one kind of alert of one subscription triggers.
  Duration interval = std::chrono::minutes{5};
  /// The enabled kinds; empty for all. A recovery is enabled with the kind that it ends.
  std::set<Alert::Kind> kinds{};
};

struct AlertOptions {
  http::Url webhook{};
  /// Without one, messages are not signed.
  std::vector<WebhookSecret> secrets{};
  AlertRules rules{};
};

}  // namespace layby::ops
