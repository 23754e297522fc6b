// Usage: webhooks BROKER TOPIC SECONDS failing|healthy
// Prints the URL of a webhook receiver, then produces 1,000 records a second over 100 keys. With `failing`, two keys
// get 429 with Retry-After, three get 503, and one gets no response. Prints the latencies of the other keys, from just
// before a record is produced until its request arrives.

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdio>
#include <format>
#include <functional>
#include <mutex>
#include <print>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "broker/backend.hpp"
#include "connect.hpp"
#include "http/server.hpp"

namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr int key_count = 100;
constexpr int failing_key_count = 6;
constexpr int records_per_batch = 10;
constexpr auto batch_interval = 10ms;
constexpr int warm_up_record_count = 3000;

bool has_healthy_key(int sequence) { return sequence % key_count >= failing_key_count; }

/// Each record's value starts with its sequence number and its production time. Thread-safe.
class Receiver {
 public:
  explicit Receiver(bool failing) : failing_(failing) {}

  [[nodiscard]] std::string get_url() const { return server_.get_url(); }

  /// Returns false if fewer than `count` requests have succeeded within two minutes.
  bool wait_for_successes(std::size_t count) {
    std::unique_lock lock{mutex_};
    return success_added_.wait_for(lock, 2min, [&] { return success_count_ >= count; });
  }

  void print_results() {
    const std::scoped_lock lock{mutex_};
    std::ranges::sort(latencies_ms_);
    const auto get_percentile = [&](std::size_t percent) {
      return latencies_ms_.at((latencies_ms_.size() - 1) * percent / 100);
    };
    std::println(R"({{"records": {}, "out_of_order": {}, "p50_ms": {}, "p99_ms": {}, "max_ms": {}}})",
                 latencies_ms_.size(), out_of_order_count_, get_percentile(50), get_percentile(99),
                 get_percentile(100));
  }

 private:
  void handle(const layby::http::Request& request, layby::http::Respond respond) {
    const SteadyClock::time_point now = SteadyClock::now();
    std::size_t sequence_length = 0;
    const int sequence = std::stoi(request.body, &sequence_length);
    const SteadyClock::time_point produced_at{SteadyClock::duration{std::stoll(request.body.substr(sequence_length))}};
    const int key = sequence % key_count;
    const bool timed = sequence >= warm_up_record_count;

    const std::scoped_lock lock{mutex_};
    if (failing_ && timed && !has_healthy_key(sequence)) {
      if (key == 0) return hanging_requests_.push_back(std::move(respond));
      if (key <= 2) return respond({429, {{"Retry-After", "5"}}});
      return respond({.status = 503});
    }
    if (std::exchange(next_round_[key], sequence / key_count + 1) != sequence / key_count) ++out_of_order_count_;
    if (timed && has_healthy_key(sequence)) {
      latencies_ms_.push_back(std::chrono::duration<double, std::milli>{now - produced_at}.count());
    }
    if (!timed || has_healthy_key(sequence)) ++success_count_;
    success_added_.notify_one();
    respond({.status = 204});
  }

  bool failing_;
  std::mutex mutex_;
  std::condition_variable success_added_;
  std::size_t success_count_ = 0;
  int out_of_order_count_ = 0;
  std::vector<int> next_round_ = std::vector<int>(key_count);
  std::vector<double> latencies_ms_;
  std::vector<layby::http::Respond> hanging_requests_;
  layby::http::Server server_{{}, layby::http::AsyncRequestHandler{std::bind_front(&Receiver::handle, this)}};
};

void produce_records(const layby::Broker& broker, const std::string& topic, int first_sequence, int end_sequence) {
  SteadyClock::time_point next_batch_at = SteadyClock::now();
  for (int sequence = first_sequence; sequence < end_sequence;) {
    std::this_thread::sleep_until(next_batch_at += batch_interval);
    std::vector<layby::Record> records;
    for (int index = 0; index < records_per_batch; ++index, ++sequence) {
      records.push_back({.topic = topic,
                         .key = std::format("customer-{}", sequence % key_count),
                         .value = std::format("{:<256}", std::format("{} {}", sequence,
                                                                     SteadyClock::now().time_since_epoch().count()))});
    }
    broker.produce(records);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  const layby::Broker broker = layby::bench::connect(args.at(0));
  const std::string& topic = args.at(1);
  const int timed_record_count = std::stoi(args.at(2)) * 1000;
  broker.backend()->create_topic({.name = topic, .partition_count = 8});

  Receiver receiver{args.at(3) == "failing"};
  std::println("{}", receiver.get_url());
  std::fflush(stdout);
  produce_records(broker, topic, 0, warm_up_record_count);
  if (!receiver.wait_for_successes(warm_up_record_count)) return 1;

  produce_records(broker, topic, warm_up_record_count, warm_up_record_count + timed_record_count);
  const int healthy_record_count = timed_record_count / key_count * (key_count - failing_key_count);
  const bool complete = receiver.wait_for_successes(warm_up_record_count + healthy_record_count);
  receiver.print_results();
  return complete ? 0 : 1;
}
