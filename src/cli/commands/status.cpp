#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/ops/overview.hpp"

namespace layby::cli {
namespace {

struct StatusOptions {
  OpsOptions ops;
  bool shards = false;
  bool roles = false;
};

}  // namespace

void add_status_command(Command& root) {
  const auto options = std::make_shared<StatusOptions>();
  Command& command = root.add_subcommand("status", "Show each subscription's state, parked keys and lag");
  command.add_flag("--shards", options->shards, "Show each shard and its owner instead").set_command_line_only();
  command.add_flag("--roles", options->roles, "Show each role and its leader instead").set_command_line_only();
  options->ops.add_to(command);
  command.set_action([options](const CommandContext&) {
    if (options->shards && options->roles) throw ConfigError("give --shards or --roles, not both");
    (options->shards ? print_shards : options->roles ? print_roles : print_status)(options->ops);
    return 0;
  });
}

}  // namespace layby::cli
