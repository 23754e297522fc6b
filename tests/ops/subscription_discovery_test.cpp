#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "ledger/extension_header.hpp"
#include "ledger/formats.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/topics.hpp"
#include "replica_client.hpp"
#include "support/brokers.hpp"

namespace layby::ops {
namespace {

using testing::ElementsAre;

/// Ledgers of subscriptions that never reported to ops. Each test has a name prefix of its own.
class SubscriptionDiscovery : public test::BrokerTest {
 protected:
  struct LedgerOptions {
    ledger::LifecycleState standing{.context = "ops"};
    bool has_entry = true;
    Duration age{};
  };

  void create_ledger(const Names& ledger_names, const std::string& service, const LedgerOptions& options) const {
    const std::string topic = ledger::Topics{ledger_names, {service}}.ledger();
    prefixed_broker.backend()->create_topic({.name = topic, .compacted = true});
    std::vector<Record> records;
    const auto add_record = [&](std::string_view key, const std::string& value) {
      records.push_back(
          {.topic = topic, .key = std::string{key}, .value = value, .timestamp = SystemClock{}.now() - options.age});
    };
    add_record(ledger::manifest_key, ledger::encode(ledger::Manifest{.uuid = service + "-ledger", .shard_count = 1}));
    if (options.has_entry) {
      add_record(ledger::make_numbered_key(ledger::entry_prefix, ledger::SequenceNumber{1}),
                 ledger::encode(ledger::Entry{.stamp = make_stamp(1), .topic = "payments", .key = "key-1", .tail = 1}));
    }
    add_record(ledger::checkpoint_key, ledger::encode(ledger::Checkpoint{.stamp = make_stamp(10)}));
    add_record(ledger::lifecycle_key, ledger::encode(options.standing));
    ledger::attach_extensions(records.back(), ledger::encode_extensions(options.standing));
    prefixed_broker.produce(records);
  }

  /// Waits until `service` is stopped, and returns "SERVICE:PARKED" for each subscription. Ledgers are read in the
  /// order of their names, so those before `service` have been read too.
  static std::vector<std::string> list_once_stopped(ReplicaClient& ops, const std::string& service) {
    std::vector<std::string> listing;
    EXPECT_TRUE(test::wait_until([&] {
      listing.clear();
      bool is_stopped = false;
      const json::value status = ops.get_json("/v1/status");
      for (const json::value& report : status.at("subscriptions").as_array()) {
        listing.push_back(get_string(report.at("service")) + ":" + json::serialize(report.at("parked")));
        is_stopped |= get_string(report.at("service")) == service && report.at("state") == "stopped";
      }
      return is_stopped;
    }));
    return listing;
  }

  Names names{.prefix = test::make_unique_name("prefix")};
  Broker prefixed_broker = is_on_kafka()
                               ? kafka({{"bootstrap.servers", test::get_kafka_address()}}, log_to_stderr(), names)
                               : embedded(temp_directory().path() / "prefixed.db", log_to_stderr(), names);
};
LAYBY_ON_BOTH_BROKERS(SubscriptionDiscovery);

TEST_P(SubscriptionDiscovery, ListsOnlyTheStoppedSubscriptionsOfItsContext) {
  create_ledger(names, "expired", {.has_entry = false, .age = 48h});
  create_ledger(names, "foreign", {.standing = {.context = "billing"}});
  create_ledger({.prefix = names.prefix + ".nested"}, "nested", {});
  create_ledger(names, "retired",
                {.standing = {.retirement = {{.step = ledger::Retirement::Step::retired}}, .context = "ops"}});
  create_ledger(names, "shop", {.age = 48h});
  ReplicaClient ops{prefixed_broker, "ops"};
  EXPECT_THAT(list_once_stopped(ops, "shop"), ElementsAre("shop:1"));
}

TEST_P(SubscriptionDiscovery, ALedgerThatNamesNoContextBelongsToTheOnlyContext) {
  create_ledger(names, "shop", {.standing = {}, .has_entry = false});
  ReplicaClient ops{prefixed_broker, "ops"};
  EXPECT_THAT(list_once_stopped(ops, "shop"), ElementsAre("shop:0"));
}

TEST_P(SubscriptionDiscovery, ALedgerThatNamesNoContextIsOmittedIfThereAreSeveralContexts) {
  for (const auto& spec : Topics{names, "billing"}.get_specs()) prefixed_broker.backend()->create_topic(spec);
  create_ledger(names, "ambiguous", {.standing = {}});
  create_ledger(names, "shop", {});
  ReplicaClient ops{prefixed_broker, "ops"};
  EXPECT_THAT(list_once_stopped(ops, "shop"), ElementsAre("shop:1"));
}

}  // namespace
}  // namespace layby::ops
