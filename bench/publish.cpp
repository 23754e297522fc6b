// Usage: publish BROKER CONTEXT ENTRIES
// Publishes entries to an ops context as four services of eight shards would, with 26 causes and the keys key-N.

#include <array>
#include <format>
#include <print>
#include <string>
#include <utility>
#include <vector>

#include "layby/broker.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"

int main(int argc, char** argv) {
  using namespace layby;
  const std::vector<std::string> args{argv + 1, argv + argc};
  const Broker broker = kafka({{"bootstrap.servers", args.at(0)}});
  const std::string topic = ledger::get_ops_commands_topic(broker.names(), args.at(1));
  const std::uint64_t entries = std::stoull(args.at(2));
  broker.backend()->create_topic({.name = topic, .compacted = true});

  constexpr std::array statuses{Status::scheduled, Status::exhausted, Status::unrecoverable};
  const Time start = SystemClock{}.now() - Duration{entries};
  std::vector<Record> batch;
  for (std::uint64_t index = 0; index < entries; ++index) {
    const SubscriptionId subscription{std::format("service-{}", index % 4)};
    const Parking parking{"00000000-0000-4000-8000-000000000000", static_cast<Partition>(index / 4 % 8), index};
    const std::string reason =
        std::format("order {} breaks rule {:c}", index, static_cast<char>('a' + index / 32 % 26));
    if (index < 32) {
      const ShardSummary summary{.subscription = subscription,
                                 .ledger = parking.ledger,
                                 .shard = parking.shard,
                                 .shards = 8,
                                 .interval = std::chrono::hours{1}};
      batch.push_back(ledger::to_record(ledger::make_system_message(summary), topic));
    }
    const ParkedView view{.subscription = subscription,
                          .ref = {"orders", std::format("key-{}", index), parking},
                          .status = statuses.at(index % 3),
                          .first_reason = reason,
                          .reason = reason,
                          .failed_at = start + Duration{index},
                          .last_failed_at = start + Duration{index},
                          .tail = 10,
                          .stamp = Stamp{Term{1}, 1}};
    batch.push_back(ledger::to_record(ledger::make_system_message(view), topic));
    if (batch.size() >= 20'000 || index + 1 == entries) broker.produce(std::exchange(batch, {}));
  }
  std::println("{{}}");
}
