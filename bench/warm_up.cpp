// Usage: warm_up BROKER TOPIC TRANSACTIONS
// Commits small transactions while a reader follows them, so that Kafka's JVM has compiled that code before anything
// is timed. Until then, its compiler and interpreter take much of a core from every subject.

#include <format>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "broker/backend.hpp"
#include "connect.hpp"

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  const std::vector<std::string> args{argv + 1, argv + argc};
  const auto backend = layby::bench::connect(args.at(0)).backend();
  const std::string& topic = args.at(1);
  constexpr int writer_count = 16;
  backend->create_topic({.name = topic, .partition_count = writer_count});

  const auto reader = backend->create_reader({});
  const auto write = [&](layby::Partition partition) {
    const auto writer = backend->acquire_epoch(std::format("{}-{}", topic, partition), {});
    const auto cursor = reader->open({topic, partition}, 0, [] {});
    const std::vector<layby::Record> records(
        10, {.topic = topic, .key = "key", .value = std::string(256, 'x'), .partition = partition});
    for (int remaining_count = std::stoi(args.at(2)) / writer_count; remaining_count > 0; --remaining_count) {
      writer->commit(records);
      while (cursor->poll()) continue;
      // Kafka makes a transaction wait longer if it follows the last one at once.
      std::this_thread::sleep_for(5ms);
    }
  };
  std::vector<std::future<void>> futures;
  for (const layby::Partition partition : layby::broker::make_partition_numbers(writer_count)) {
    futures.push_back(std::async(std::launch::async, write, partition));
  }
  for (auto& future : futures) future.get();
}
