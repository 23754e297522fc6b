#pragma once

#include <string>

#include "cli/ops/client.hpp"
#include "cli/options/action_options.hpp"

/// `layby erase`. Each `name` is SERVICE or SERVICE/SUBSCRIPTION.
namespace layby::cli {

/// Throws Error if no subscription has `key`, or if the erasure is incomplete.
void erase_key(const OpsOptions& options, const ActionOptions& action, const std::string& name, const std::string& key);

/// Like `erase_key`, for the entry `id`. Throws ConfigError if the entry has a key.
void erase_keyless_entry(const OpsOptions& options, const ActionOptions& action, const std::string& name,
                         const std::string& id);

/// Returns the key that equals `text` or has it as its printed form, or `text` if there is none. Throws Error if there
/// are several.
std::string resolve_key(const OpsOptions& options, const std::string& name, const std::string& text);

}  // namespace layby::cli
