#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/options/broker_options.hpp"
#include "cli/options/serve_options.hpp"
#include "cli/runtime/local_ops.hpp"
#include "cli/runtime/signals.hpp"
#include "core/auto_reset_event.hpp"
#include "core/descriptor_limit.hpp"

namespace layby::cli {
namespace {

struct OpsCommandOptions {
  BrokerOptions broker;
  ServeOptions serve;
  std::string listen{ops::default_listen};
  std::string context = ops::ServiceOptions{}.context;
  Duration lease = ops::ServiceOptions{}.lease;
  bool expose_details = false;
};

int run_ops(const OpsCommandOptions& options, const CommandContext& context) {
  core::raise_descriptor_limit();
  core::AutoResetEvent failed;
  ops::ServiceOptions service = options.serve.make_service_options();
  service.context = options.context;
  service.listen = options.listen;
  service.lease = options.lease;
  service.expose_details = options.expose_details;
  service.log = context.log;
  service.on_failure = [&failed] { failed.notify(); };

  Broker broker = options.broker.connect(context.log);
  const std::stop_token stop = get_signal_stop_token();
  const LocalOps ops{std::move(broker), std::move(service)};
  ops.print_sign_in_link();
  while (!stop.stop_requested()) {
    failed.wait_for(std::chrono::hours{1}, stop);
    ops.throw_if_failed();
  }
  return 0;
}

}  // namespace

void add_ops_command(Command& root) {
  const auto options = std::make_shared<OpsCommandOptions>();
  Command& command = root.add_subcommand("ops", "Collect what every service has parked, and serve it to operators");
  command.add_option("--listen", options->listen, "Where to serve the console and the API").set_value_name("ADDR");
  command.add_option("--context", options->context, "The name under which services publish");
  command.add_option("--lease", options->lease, "How long the other replicas wait for a dead one");
  command.add_flag("--expose-details", options->expose_details,
                   "Give viewers and alerts response bodies and error output, which can hold payload");
  options->serve.add_to(command);
  options->broker.add_to(command);
  command.set_action([options](const CommandContext& context) { return run_ops(*options, context); });
}

}  // namespace layby::cli
