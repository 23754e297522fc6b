// Usage: scale park BROKER SERVICE FAILING_TOPIC RECORDS
//        scale take-over BROKER SERVICE FAILING_TOPIC RECORDS HEALTHY_TOPIC HEALTHY_RECORDS
// `park` holds every record of a topic, and pauses. `take-over` resumes as soon as it has every shard, so that the
// healthy records are timed apart from the takeover, but while the held ones are still loading.

#include <chrono>
#include <future>
#include <print>
#include <stdexcept>
#include <string>
#include <vector>

#include "connect.hpp"
#include "core/ids.hpp"
#include "layby/node.hpp"
#include "record_counter.hpp"

namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

void send_action(layby::Node& node, const std::string& service, layby::Action::Kind kind) {
  const layby::Answer answer = node.parked().act(
      {.id = layby::core::generate_uuid(), .kind = kind, .subscription = {service, "default"}, .by = "bench"});
  if (answer.result != layby::Answer::Result::done) throw std::runtime_error(answer.detail);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  const bool parks = args.at(0) == "park";
  const std::string& service = args.at(2);
  std::vector<std::string> topics{args.at(3)};
  if (!parks) topics.push_back(args.at(5));
  layby::bench::RecordCounter counter{parks ? 0 : std::stoull(args.at(6))};

  const auto started_at = SteadyClock::now();
  layby::Node node{layby::bench::connect(args.at(1)), service, {.log = layby::log_to_stderr(layby::LogLevel::error)}};
  node.subscribe({.topics = topics, .start = layby::earliest, .pause_after_rejects = 0},
                 [&](const layby::Delivery& delivery) {
                   if (delivery.key()->starts_with('!'))
                     return layby::reject("order 1234567 has no valid billing address");
                   counter.add(delivery.offset());
                   return layby::ok();
                 });
  std::stop_source stop;
  auto run_result = std::async(
      std::launch::async, [&] { return parks ? node.run(stop.get_token()) : node.run_until_idle(stop.get_token()); });
  while (node.counts().held < std::stoull(args.at(4))) {
    if (run_result.wait_for(5ms) == std::future_status::ready) run_result.get();
  }
  const std::chrono::duration<double> time_until_held = SteadyClock::now() - started_at;

  send_action(node, service, parks ? layby::Action::Kind::pause : layby::Action::Kind::resume);
  if (parks) stop.request_stop();
  const layby::Counts counts = run_result.get();
  std::println(R"({{{}, "held_s": {}, "parked": {}, "held": {}}})", counter.format_json_fields(),
               time_until_held.count(), counts.parked, counts.held);
}
