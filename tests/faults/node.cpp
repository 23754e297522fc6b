// Usage: faults_node -b HOSTS|--data FILE SERVICE CALL_LOG
// A service whose handler does as each record says, and appends every call to the file CALL_LOG.

#include "layby/node.hpp"

#include <atomic>
#include <csignal>
#include <iostream>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "checker/read_back.hpp"
#include "core/assert.hpp"
#include "faults/orders.hpp"

namespace layby::faults {
namespace {

using namespace std::chrono_literals;

Verdict handle(const Delivery& delivery, const RunNames& names) {
  const Time until{Duration{std::stoll(std::string{delivery.value().substr(1, 20)})}};
  switch (now() < until ? HandlerBehavior{delivery.value().front()} : HandlerBehavior::healthy) {
    case HandlerBehavior::slow:
      std::this_thread::sleep_for(300ms);
      break;
    case HandlerBehavior::flaky:
      if (delivery.attempt() == 1) return retry("a flaky order");
      break;
    case HandlerBehavior::failing:
      return retry("order " + std::to_string(delivery.offset()) + " fails");
    case HandlerBehavior::rejected:
      return reject("order " + std::to_string(delivery.offset()) + " is bad");
    case HandlerBehavior::down:
      return unavailable("the bank is down");
    case HandlerBehavior::healthy:
      break;
  }
  return ok({checker::make_output(delivery, names.output())});
}

void serve(const std::vector<std::string>& args, const std::stop_token& stop) {
  const RunNames names{args.at(2)};
  const int call_log = open(args.at(3).c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  // Unbuffered, so that SIGKILL loses nothing.
  const auto write_record = [&](const CallLogRecord& record) {
    LAYBY_ASSERT(write(call_log, &record, sizeof record) == sizeof record);
  };
  std::atomic<std::uint64_t> calls = 0;

  Node node{args.at(0) == "-b" ? kafka({{"bootstrap.servers", args.at(1)}}) : embedded(args.at(1)),
            names.service,
            {.context = names.context(), .lease = 2s, .scan_interval = 2s, .drain_timeout = 3s}};
  const Subscription subscription{.topics = {names.topic()},
                                  .start = earliest,
                                  .shards = 4,
                                  .retries = {.max_retries = 4, .backoff = 200ms, .max_backoff = 2s}};
  node.subscribe(subscription, [&](const Delivery& delivery) {
    CallLogRecord record{calls++, now(), delivery.offset(), delivery.term(), delivery.partition()};
    write_record(record);
    Verdict verdict = handle(delivery, names);
    record.at = now();
    record.ended = true;
    record.verdict = verdict.kind;
    write_record(record);
    return verdict;
  });
  node.run(stop);
}

}  // namespace
}  // namespace layby::faults

int main(int argc, char** argv) try {
  static sigset_t term;
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &term, nullptr);
  const std::stop_source stop;
  std::thread{[stop]() mutable {
    int number = 0;
    sigwait(&term, &number);
    stop.request_stop();
  }}.detach();
  layby::faults::serve({argv + 1, argv + argc}, stop.get_token());
} catch (const layby::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
