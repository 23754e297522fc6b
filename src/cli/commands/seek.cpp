#include "cli/ops/seek.hpp"

#include <memory>

#include "cli/commands/commands.hpp"

namespace layby::cli {
namespace {

struct SeekCommandOptions {
  OpsOptions ops;
  ActionOptions action{.kind = Action::Kind::seek};
  std::string name;
  SeekArguments arguments;
};

}  // namespace

void add_seek_command(Command& root) {
  const auto options = std::make_shared<SeekCommandOptions>();
  Command& command = root.add_subcommand("seek", "Move a paused subscription to a time, the start or the end");
  command.add_positional("SERVICE", options->name, "SERVICE for all its subscriptions, or SERVICE/SUBSCRIPTION")
      .set_required();
  command
      .add_option("--to", options->arguments.target,
                  "earliest, latest or a time; once someone else has used its group, also group, current or furthest")
      .set_value_name("WHERE")
      .set_choices({"earliest", "latest", "group", "current", "furthest"})
      .set_required()
      .set_command_line_only();
  command.add_option("--topic", options->arguments.topic, "Move only this topic").set_command_line_only();
  command
      .add_flag("--repeat-failed", options->arguments.repeat_failed,
                "Go back even over records that are held, or were skipped, replaced or erased")
      .set_command_line_only();
  options->action.add_to(command);
  options->ops.add_to(command);
  command.set_action([options](const CommandContext&) {
    seek_subscriptions(options->ops, options->action, options->name, options->arguments);
    return 0;
  });
}

}  // namespace layby::cli
