#pragma once

#include <filesystem>
#include <string>

#include "cli/ops/client.hpp"
#include "cli/options/action_options.hpp"

namespace layby::cli {

struct ReplaceArguments {
  std::filesystem::path value_file{};
  /// --as-is: accepts a value that is empty, has a byte order mark or is invalid JSON.
  bool skip_validation = false;
};

/// `layby parked replace`. Prints the outcome, and throws Error unless it is done.
void replace_value(const OpsOptions& options, const ActionOptions& action, const std::string& id,
                   const ReplaceArguments& arguments);

}  // namespace layby::cli
