#include <format>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/options/broker_options.hpp"
#include "cli/options/serve_options.hpp"
#include "cli/runtime/local_ops.hpp"
#include "cli/runtime/node_monitor.hpp"
#include "cli/runtime/signals.hpp"
#include "core/auto_reset_event.hpp"
#include "core/descriptor_limit.hpp"
#include "core/logger.hpp"
#include "core/time.hpp"
#include "handlers/handlers.hpp"
#include "layby/node.hpp"
#include "subscription/node/setup.hpp"

namespace layby::cli {

template <>
struct ValueType<Start> {
  static constexpr const char* name = "earliest|latest|TIME";
  static Start parse(const std::string& text) {
    if (text == "earliest") return earliest;
    if (text == "latest") return latest;
    try {
      return core::parse_time(text);
    } catch (const ConfigError& error) {
      throw ConfigError(std::format("{}, or else earliest or latest", error.what()));
    }
  }
};

namespace {

using namespace std::chrono_literals;

struct RunOptions {
  BrokerOptions broker;
  std::string service;
  Subscription subscription;
  NodeOptions node;
  std::optional<std::string> http;
  std::optional<std::string> exec;
  std::optional<std::string> ready_url;
  std::optional<std::string> console;
  ServeOptions serve;
  std::optional<std::string> metrics;
  bool until_idle = false;
};

AsyncHandler make_handler(const RunOptions& options, const LogSink& log) {
  if (options.http.has_value() == options.exec.has_value()) {
    throw ConfigError("give one handler: --http URL or --exec COMMAND");
  }
  const Duration timeout = options.subscription.timeout;
  return options.http ? handlers::make_http_handler({.url = *options.http, .timeout = timeout})
                      : handlers::make_exec_handler({.command = *options.exec,
                                                     .timeout = timeout,
                                                     .log = log,
                                                     .expose_details = options.node.expose_details});
}

std::optional<ops::ServiceOptions> make_console_options(const RunOptions& options, std::stop_source& stop,
                                                        const LogSink& log) {
  if (!options.console) {
    // Not an error, since one environment or config file may serve both this command and `layby ops`.
    if (options.serve.has_alerts())
      core::Logger{log}.warning("this node ignores --alert: only ops, or --console, sends alerts");
    return std::nullopt;
  }
  ops::ServiceOptions service = options.serve.make_service_options();
  service.context = options.node.context;
  service.listen = *options.console;
  service.expose_details = options.node.expose_details;
  service.log = log;
  service.on_failure = [&stop] { stop.request_stop(); };
  return service;
}

int run_node(RunOptions options, const CommandContext& context) {
  core::raise_descriptor_limit();
  subscription::validate_subscription(options.subscription);
  AsyncHandler handler = make_handler(options, context.log);
  Subscription& subscription = options.subscription;
  if (options.ready_url) {
    subscription.ready = handlers::make_http_readiness_check(*options.ready_url, context.log);
  } else if (options.http) {
    subscription.ready = handlers::make_tcp_readiness_check(*options.http, context.log);
  }
  options.node.log = context.log;
  std::stop_source stop;
  auto service = make_console_options(options, stop, context.log);

  const Broker broker = options.broker.connect(context.log);
  Node node{broker, options.service, options.node};
  node.subscribe(subscription, std::move(handler));

  std::optional<NodeMonitor> monitor;
  if (options.metrics) monitor.emplace(node, *options.metrics, context.log);

  std::optional<LocalOps> ops;
  if (service) ops.emplace(broker, std::move(*service)).print_sign_in_link();
  const std::stop_callback on_signal{get_signal_stop_token(), [&stop] { stop.request_stop(); }};
  const Counts counts = options.until_idle ? node.run_until_idle(stop.get_token()) : node.run(stop.get_token());
  if (ops && !options.until_idle && !stop.stop_requested()) {
    // The subscription was retired, and `layby retire` still needs this ops to report that.
    core::Logger{context.log}.info("ops keeps serving for another 10s");
    core::sleep_for(10s, stop.get_token());
  }
  if (ops) ops->throw_if_failed();
  if (!options.until_idle) return 0;

  print_line(std::format("handled {}, parked {}, held {}", counts.handled, counts.parked, counts.held));
  if (stop.stop_requested()) throw Error("stopped before the topics' ends were reached");
  return 0;
}

}  // namespace

void add_run_command(Command& root) {
  const auto options = std::make_shared<RunOptions>();
  Subscription& subscription = options->subscription;
  NodeOptions& node = options->node;
  Command& command = root.add_subcommand("run", "Deliver topics to a handler in key order, parking the keys that fail");
  command.add_option("--service", options->service, "Nodes of one service share its work")
      .set_value_name("NAME")
      .set_required();
  command.add_option("--subscription", subscription.name, "Distinguishes a service's handlers").set_value_name("NAME");
  command.add_option("--topic", subscription.topics, "A topic to read; give it again for more").set_required();
  command.add_option("--http", options->http, "POST each record here").set_value_name("URL");
  command.add_option("--exec", options->exec, "Run this shell command for each record").set_value_name("COMMAND");
  command.add_option("--start", subscription.start, "Where a new subscription begins");
  command.add_option("--group", subscription.group,
                     "The consumer group to take over and to show the lag in (SERVICE.SUBSCRIPTION)");
  command.add_option("--standby", subscription.standby, "How long that group must be idle before it is taken over");
  command.add_option("--shards", subscription.shards,
                     "The maximum number of nodes that can share the work; fixed at creation");
  command.add_option("--context", node.context, "The ops context to publish to").set_value_name("NAME");
  command.add_option("--concurrency", subscription.concurrency, "How many calls are open at once");
  command.add_option("--timeout", subscription.timeout, "How long one call may take");
  command.add_option("--attempts", subscription.attempts, "Calls in place before a key parks");
  command.add_option("--max-retries", subscription.retries.max_retries, "Automatic retries of a parked key");
  command.add_option("--backoff", subscription.retries.backoff, "The wait before the first retry; it doubles");
  command.add_option("--max-backoff", subscription.retries.max_backoff, "The maximum wait between retries");
  command.add_option("--outage-after", subscription.outage_after,
                     "Keys failing in a row that mean an outage; 0 is never");
  command.add_option("--pause-after-rejects", subscription.pause_after_rejects,
                     "Rejects with no success that pause intake; 0 is never");
  command.add_option("--lease", node.lease, "How long a dead node's shards wait for another");
  command.add_option("--scan-interval", node.scan_interval, "How often every entry is published to ops again");
  command.add_option("--ready-url", options->ready_url, "Take shards only while this answers 2xx")
      .set_value_name("URL");
  command.add_option("--drain-timeout", node.drain_timeout, "How long a stop waits for open calls");
  command.add_option("--console", options->console, "Also serve ops, on this address").set_value_name("ADDR");
  command.add_option("--metrics", options->metrics, "Serve /metrics, /healthz and /readyz here").set_value_name("ADDR");
  command.add_flag("--expose-details", node.expose_details,
                   "Give logs, viewers and alerts response bodies and error output, which can hold payload");
  command.add_flag("--until-idle", options->until_idle, "Stop at the topics' present ends, and print the counts");
  options->broker.add_to(command);
  command.begin_heading("With --console");
  options->serve.add_to(command);
  command.set_action([options](const CommandContext& context) { return run_node(*options, context); });
}

}  // namespace layby::cli
