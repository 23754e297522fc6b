// Usage: fill BROKER TOPIC PARTITIONS RECORDS KEYS KEY_PREFIX FAIL_EVERY [VALUE_BYTES even|skewed COMPRESSION]
// Appends records, by default of 256 bytes and with the keys in turn. With 0 KEYS they have none. Every FAIL_EVERY-th
// key starts with '!', which makes `node` fail on it. Prints the count and the sum of the offsets of the others, and
// the bytes of all keys and values.

#include <cmath>
#include <format>
#include <numbers>
#include <print>
#include <string>
#include <vector>

#include "broker/validation.hpp"
#include "connect.hpp"

namespace {

/// Zipf's law: the n-th key gets about 1/n as many records as the first.
std::uint64_t get_skewed_key(std::uint64_t index, std::uint64_t key_count) {
  const double uniform = std::fmod(static_cast<double>(index) * std::numbers::phi, 1.0);
  return static_cast<std::uint64_t>(std::pow(key_count + 1, uniform)) - 1;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> args{argv + 1, argv + argc};
  if (args.size() == 7) args.insert(args.end(), {"256", "even", "none"});
  const layby::Broker broker = layby::bench::connect(args.at(0), {{"compression.type", args.at(9)}});
  const std::string& topic = args.at(1);
  const std::uint64_t record_count = std::stoull(args.at(3));
  const std::uint64_t key_count = std::stoull(args.at(4));
  const std::uint64_t fail_every = std::stoull(args.at(6));
  const std::size_t value_bytes = std::stoull(args.at(7));
  const bool skewed = args.at(8) == "skewed";
  broker.create_topic(topic, std::stoi(args.at(2)));

  std::uint64_t healthy_count = 0;
  std::uint64_t total_bytes = 0;
  std::int64_t offset_sum = 0;
  std::vector<layby::Record> batch;
  for (std::uint64_t index = 0; index < record_count; ++index) {
    batch.push_back({.topic = topic, .value = std::format("{:x<{}}", index, value_bytes)});
    if (key_count > 0) {
      const std::uint64_t key = skewed ? get_skewed_key(index, key_count) : index % key_count;
      batch.back().key = std::format("{}{}-{}", fail_every > 0 && key % fail_every == 0 ? "!" : "", args.at(5), key);
    }
    total_bytes += layby::broker::get_record_bytes(batch.back());
    if (batch.size() < 50'000 && batch.size() * value_bytes < 16'000'000 && index + 1 < record_count) continue;

    const auto offsets = broker.backend()->append(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (batch[i].key && batch[i].key->starts_with('!')) continue;
      ++healthy_count;
      offset_sum += offsets[i];
    }
    batch.clear();
  }
  std::println(R"({{"records": {}, "offsets": {}, "bytes": {}}})", healthy_count, offset_sum, total_bytes);
}
