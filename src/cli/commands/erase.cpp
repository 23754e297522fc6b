#include "cli/ops/erase.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "cli/commands/commands.hpp"
#include "core/text.hpp"

namespace layby::cli {
namespace {

struct EraseOptions {
  OpsOptions ops;
  ActionOptions action;
  std::string name;
  std::optional<std::string> key;
  std::optional<std::string> key_base64;
  std::optional<std::string> entry_id;
};

std::string resolve_key_option(const EraseOptions& options) {
  const auto key =
      options.key ? resolve_key(options.ops, options.name, *options.key) : core::from_base64(*options.key_base64);
  if (!key) throw ConfigError("--key-base64 is not padded base64: copy key_base64 from a listing with --json");
  return *key;
}

int run_erase(const EraseOptions& options) {
  const std::array is_set{options.key.has_value(), options.key_base64.has_value(), options.entry_id.has_value()};
  if (std::ranges::count(is_set, true) != 1) {
    throw ConfigError("give either --key or --key-base64, or --entry for a record without a key");
  }
  if (options.entry_id) {
    erase_keyless_entry(options.ops, options.action, options.name, *options.entry_id);
  } else {
    erase_key(options.ops, options.action, options.name, resolve_key_option(options));
  }
  return 0;
}

}  // namespace

void add_erase_command(Command& root) {
  const auto options = std::make_shared<EraseOptions>();
  Command& command =
      root.add_subcommand("erase", "Remove a key's held and archived records, and its traces in ops, for good");
  command.add_positional("SERVICE", options->name, "SERVICE for all its subscriptions, or SERVICE/SUBSCRIPTION")
      .set_required();
  command.add_option("--key", options->key, "This key, literally or as layby prints it, in every topic that they read")
      .set_command_line_only();
  command.add_option("--key-base64", options->key_base64, "The key with exactly these bytes").set_command_line_only();
  command.add_option("--entry", options->entry_id, "The id of one entry whose record has no key")
      .set_command_line_only();
  options->action.add_to(command);
  options->ops.add_to(command);
  command.set_action([options](const CommandContext&) { return run_erase(*options); });
}

}  // namespace layby::cli
