#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/ops/actions.hpp"

namespace layby::cli {
namespace {

struct PauseOptions {
  OpsOptions ops;
  ActionOptions action;
  std::vector<std::string> names;
};

void define_subscription_action(Command& command, Action::Kind kind) {
  const auto options = std::make_shared<PauseOptions>();
  options->action.kind = kind;
  command.add_positional("SERVICE", options->names, "SERVICE for all its subscriptions, or SERVICE/SUBSCRIPTION")
      .set_required();
  options->action.add_to(command);
  options->ops.add_to(command);
  command.set_action([options](const CommandContext&) {
    act_on_subscriptions(options->ops, options->action, options->names);
    return 0;
  });
}

}  // namespace

void add_pause_commands(Command& root) {
  define_subscription_action(root.add_subcommand("pause", "Stop delivering a subscription's records, on every node"),
                             Action::Kind::pause);
  define_subscription_action(root.add_subcommand("resume", "Deliver a paused subscription's records again"),
                             Action::Kind::resume);
  define_subscription_action(
      root.add_subcommand("accept-gap", "Go on past source records that were deleted unread or cannot be parsed"),
      Action::Kind::accept_gap);
}

}  // namespace layby::cli
