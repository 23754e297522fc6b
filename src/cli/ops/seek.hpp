#pragma once

#include <optional>
#include <string>

#include "cli/ops/client.hpp"
#include "cli/options/action_options.hpp"

namespace layby::cli {

struct SeekArguments {
  /// The value of --to.
  std::string target;
  std::optional<std::string> topic;
  bool repeat_failed = false;
};

/// `layby seek`. `name` is SERVICE or SERVICE/SUBSCRIPTION. Throws Error unless every shard has moved.
void seek_subscriptions(const OpsOptions& options, const ActionOptions& action, const std::string& name,
                        const SeekArguments& arguments);

}  // namespace layby::cli
