#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <future>
#include <iterator>
#include <memory>

#include <boost/scope/scope_exit.hpp>
#include <poll.h>
#include <unistd.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/demo_shop.hpp"
#include "cli/io/output.hpp"
#include "cli/io/printing.hpp"
#include "cli/runtime/local_ops.hpp"
#include "cli/runtime/signals.hpp"
#include "core/auto_reset_event.hpp"
#include "core/ids.hpp"
#include "layby/node.hpp"

namespace layby::cli {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr int initial_order_count = 200;

void print_guide(const LocalOps& ops, const fs::path& fix_path) {
  print_line(std::format(
      "Three services handle a shop's orders. Billing has a bug: it cannot read an amount such as \"12,50\". Those\n"
      "orders park, with their later events held behind them, while the rest flow.\n"
      "\n"
      "1. Open the console, and find out why order 123 is stuck: {3}\n"
      "2. Press Enter here to fix the bug.\n"
      "3. In the console, retry that cause.\n"
      "\n"
      "Or do the same in another terminal:\n"
      "\n"
      "  {0} parked list --key order-123{1}\n"
      "  touch {2}\n"
      "  {0} parked retry --service billing --yes{1}\n"
      "\n"
      "Ctrl-C ends the demo and deletes its data.\n",
      quote_shell_word(fs::read_symlink("/proc/self/exe")), ops.get_ops_option(), quote_shell_word(fix_path),
      ops.get_console_link()));
}

/// Does not block. A background job must not read its terminal.
bool poll_enter_key() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  std::array<char, 256> line{};
  return tcgetpgrp(STDIN_FILENO) == getpgrp() && poll(&input, 1, 0) > 0 &&
         read(STDIN_FILENO, line.data(), line.size()) > 0;
}

/// On a terminal, each line overwrites the previous one so that the guide stays visible.
void print_progress(const Counts& billing, const DemoShop& shop) {
  const char* const hint = !shop.is_fixed()     ? ""
                           : billing.parked > 0 ? "  (fixed: now retry)"
                                                : "  (fixed, and all clear)";
  const std::string line = std::format("billing handled {}, out of order {}, parked {}, held {}{}", billing.handled,
                                       shop.get_out_of_order_count(), billing.parked, billing.held, hint);
  write_output(is_output_terminal() ? std::format("\r{}\x1b[K", line) : line + "\n");
}

/// A node with one subscription to the orders topic. It requests a stop of the demo when it exits.
class DemoService {
 public:
  DemoService(const Broker& broker, const char* service, const char* subscription, Handler handler, const LogSink& log,
              std::stop_source stop)
      : node_(broker, service, {.scan_interval = 5s, .log = log}), stop_(std::move(stop)) {
    node_.subscribe({.name = subscription, .topics = {DemoShop::topic}, .start = earliest}, std::move(handler));
    result_ = std::async(std::launch::async, [this] {
      const boost::scope::scope_exit stop_on_exit{[this] { stop_.request_stop(); }};
      return node_.run(stop_.get_token());
    });
  }
  DemoService(const DemoService&) = delete;
  DemoService& operator=(const DemoService&) = delete;
  ~DemoService() { stop_.request_stop(); }

  [[nodiscard]] Counts get_counts() const { return node_.counts(); }
  /// Rethrows the node's error, if there is one.
  Counts wait_for_result() { return result_.get(); }

 private:
  Node node_;
  std::stop_source stop_;
  std::future<Counts> result_;
};

int run_demo(const std::string& listen, const CommandContext& context) {
  const fs::path directory = fs::temp_directory_path() / ("layby-demo-" + core::generate_uuid().substr(0, 8));
  if (!fs::create_directory(directory)) throw Error(std::format("{} exists already", directory.string()));
  const boost::scope::scope_exit remove_directory{[&] {
    std::error_code ignored;
    fs::remove_all(directory, ignored);
  }};
  std::stop_source stop;
  const std::stop_callback on_signal{get_signal_stop_token(), [&] { stop.request_stop(); }};
  const LogSink log = [&](LogLevel level, std::string_view line) {
    // Each parking logs a warning, which would scroll the guide out of view.
    if (level >= LogLevel::error) context.log(level, line);
  };

  const Broker broker = embedded(directory / "demo.db");
  broker.create_topic(DemoShop::topic, 4);
  const LocalOps ops{broker, {.listen = listen, .log = log, .on_failure = [&] { stop.request_stop(); }}};
  DemoShop shop{directory / "fix"};
  std::vector<Record> initial_events;
  for (int order = 0; order < initial_order_count; ++order)
    std::ranges::move(shop.generate_events(), back_inserter(initial_events));
  broker.produce(initial_events);

  DemoService billing{broker, "billing", "charge", std::bind_front(&DemoShop::charge, &shop), log, stop};
  DemoService mailer{broker, "mailer", "receipts", DemoShop::send_receipt, log, stop};
  DemoService shipping{broker, "shipping", "labels", DemoShop::print_label, log, stop};
  print_guide(ops, directory / "fix");

  for (int tick = 1; core::sleep_for(200ms, stop.get_token()); ++tick) {
    broker.produce(shop.generate_events());
    if (poll_enter_key()) shop.apply_fix();
    if (is_output_terminal() || tick % 10 == 0) print_progress(billing.get_counts(), shop);
  }
  print_progress(billing.wait_for_result(), shop);
  if (is_output_terminal()) print_line("");
  mailer.wait_for_result();
  shipping.wait_for_result();
  ops.throw_if_failed();
  return 0;
}

}  // namespace

void add_demo_command(Command& root) {
  const auto listen = std::make_shared<std::string>(ops::default_listen);
  Command& command = root.add_subcommand("demo", "Find and fix stuck keys in the console, with nothing to set up");
  command.add_option("--listen", *listen, "Where to serve the console").set_value_name("ADDR");
  command.set_action([listen](const CommandContext& context) { return run_demo(*listen, context); });
}

}  // namespace layby::cli
