#include "cli/ops/retire.hpp"

#include <memory>

#include "cli/commands/commands.hpp"

namespace layby::cli {
namespace {

struct RetireOptions {
  OpsOptions ops;
  ActionOptions action{.kind = Action::Kind::retire};
  std::string name;
  std::optional<std::filesystem::path> export_path;
};

}  // namespace

void add_retire_command(Command& root) {
  const auto options = std::make_shared<RetireOptions>();
  Command& command =
      root.add_subcommand("retire", "End a subscription, leaving offsets from which a consumer carries on");
  command.add_positional("SERVICE", options->name, "SERVICE for all its subscriptions, or SERVICE/SUBSCRIPTION")
      .set_required();
  command
      .add_option("--export", options->export_path,
                  "Save the held records in this new file, and discard them from the ledger")
      .set_command_line_only();
  options->action.add_to(command);
  options->ops.add_to(command);
  command.set_action([options](const CommandContext&) {
    retire_subscriptions(options->ops, options->action, options->name, options->export_path);
    return 0;
  });
}

}  // namespace layby::cli
