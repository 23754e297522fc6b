#pragma once

#include "ledger/formats.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "replica_client.hpp"
#include "support/brokers.hpp"

namespace layby::ops {

/// A fake service: it writes the ledger topics and publishes messages to ops.
class FakeServiceFixture : public test::BrokerTest {
 protected:
  FakeServiceFixture() {
    for (const broker::TopicSpec& spec : ops_topics.get_specs()) backend().create_topic(spec);
  }

  [[nodiscard]] ParkedView make_entry(std::uint64_t number, std::int64_t sequence = 1) const {
    return make_parked_view(number, sequence, subscription);
  }
  void publish_message(const decltype(OpsMessage::body)& body) const {
    broker().produce(std::vector{ledger::to_record(ledger::make_system_message(body), ops_topics.commands.topic)});
  }
  void create_commands_topic() const { backend().create_topic({.name = topics.commands()}); }
  [[nodiscard]] std::vector<Action> read_commands() const {
    std::vector<Action> actions;
    for (const Record& record : read_all(topics.commands())) {
      actions.push_back(std::get<Action>(ledger::decode_message(*record.value).body));
    }
    return actions;
  }

  void write_ledger(const std::string& uuid, const std::vector<ParkedView>& entries,
                    const std::optional<Resolution>& undelivered = {}) const {
    backend().create_topic({.name = topics.ledger(), .compacted = true});
    std::vector<Record> records;
    const auto add_record = [&](std::string_view key, const std::string& value) {
      records.push_back({.topic = topics.ledger(), .key = std::string{key}, .value = value});
    };
    add_record(ledger::manifest_key, ledger::encode(ledger::Manifest{.uuid = uuid, .shard_count = 1}));
    for (const ParkedView& view : entries) {
      add_record(
          ledger::make_numbered_key(ledger::entry_prefix, ledger::SequenceNumber{view.ref.parking->number}),
          ledger::encode(ledger::Entry{.stamp = *view.stamp, .topic = view.ref.topic, .key = view.ref.key, .tail = 1}));
    }
    if (undelivered) add_record("outbox/99", ledger::encode(ledger::make_system_message(*undelivered)));
    add_record(ledger::checkpoint_key, ledger::encode(ledger::Checkpoint{.stamp = make_stamp(10)}));
    broker().produce(records);
  }

  std::string context = test::make_unique_name("ops");
  Topics ops_topics{{}, context};
  SubscriptionId subscription{test::make_unique_name("orders")};
  ledger::Topics topics{{}, subscription};
};

}  // namespace layby::ops
