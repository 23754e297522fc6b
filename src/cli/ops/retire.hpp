#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/ops/client.hpp"
#include "cli/options/action_options.hpp"

namespace layby::cli {

/// `layby retire`. `name` is SERVICE or SERVICE/SUBSCRIPTION. Throws Error unless every shard is retired.
void retire_subscriptions(const OpsOptions& options, const ActionOptions& action, const std::string& name,
                          const std::optional<std::filesystem::path>& export_path);

}  // namespace layby::cli
