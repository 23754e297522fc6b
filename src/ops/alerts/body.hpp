#pragma once

#include <string>
#include <string_view>

#include "ops/alerts/alert.hpp"

namespace layby::ops {

/// JSON that is both a Standard Webhooks event and a Slack message. `console` is a URL without a final slash.
std::string format_alert_body(const AlertMessage& message, std::string_view context, std::string_view console);

}  // namespace layby::ops
