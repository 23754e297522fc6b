#include <atomic>
#include <map>

#include <gmock/gmock.h>

#include "core/mutex.hpp"
#include "layby/action_feed.hpp"
#include "ledger/topics.hpp"
#include "replica_client.hpp"
#include "support/brokers.hpp"

namespace layby::ops {
namespace {

using test::wait_until;
using testing::ElementsAre;

/// A user's database, which outlives their nodes.
struct Table {
  template <class Function>
  auto with_lock(Function function) {
    const core::Lock lock{mutex};
    return function();
  }

  core::Mutex mutex;
  std::map<AggregateRef, ParkedView> rows;
  std::vector<std::string> applied;
};

/// One node's access to the table. It does not deduplicate actions.
class TableLedger final : public ParkedOps {
 public:
  TableLedger(Table& table, SubscriptionId subscription, bool is_owner)
      : owner(is_owner), table_(table), subscription_(std::move(subscription)) {}

  void for_each(const std::function<bool(const ParkedView&)>& visit) override {
    for (const auto& [ref, view] : table_.with_lock([&] { return table_.rows; })) {
      if (!visit(view)) return;
    }
  }

  std::optional<ParkedView> find(const SubscriptionId& /*subscription*/, const AggregateRef& ref) override {
    return table_.with_lock([&] { return table_.rows.contains(ref) ? std::optional{table_.rows[ref]} : std::nullopt; });
  }

  bool owns(const SubscriptionId& /*subscription*/, const AggregateRef& /*ref*/) override {
    ++owns_call_count;
    return owner;
  }

  Answer act(const Action& action) override {
    return table_.with_lock([&] {
      table_.applied.push_back(action.id);
      return Answer{.result = table_.rows.erase(*action.ref) > 0 ? Answer::Result::done : Answer::Result::not_parked};
    });
  }

  std::vector<ShardSummary> summaries() override { return {{.subscription = subscription_, .owner = "a-node"}}; }

  std::atomic<bool> owner;
  std::atomic<int> owns_call_count = 0;

 private:
  Table& table_;
  SubscriptionId subscription_;
};

/// A user's process, assembled as in docs/publishing.md.
struct ExternalNode {
  ExternalNode(const Broker& broker, const std::string& context, Table& table, const SubscriptionId& subscription,
               bool is_owner, Duration interval)
      : my_ledger(table, subscription, is_owner),
        publisher{my_ledger, layby::ops_link(broker, context), {.interval = interval}},
        feed{broker, subscription, my_ledger, publisher} {
    publisher.start();
  }

  TableLedger my_ledger;
  layby::LedgerPublisher publisher;
  layby::ActionFeed feed;
};

class ExternalLedger : public test::BrokerTest {
 protected:
  std::unique_ptr<ExternalNode> start_node(bool is_owner = true, Duration interval = 1h) {
    return std::make_unique<ExternalNode>(connect(), context, table, subscription, is_owner, interval);
  }

  ParkedView park(const std::string& key, Time failed_at = base_time) {
    const ParkedView view{.subscription = subscription, .ref = {"payments", key}, .failed_at = failed_at, .tail = 1};
    return table.with_lock([&] { return table.rows[view.ref] = view; });
  }

  json::object make_action_request(const std::string& id, const std::string& kind, const ParkedView& view) {
    return {{"action", id}, {"kind", kind}, {"id", ops.get_json("/v1/entries/" + get_entry_id(view)).at("id")}};
  }

  std::vector<std::string> get_applied_actions() {
    return table.with_lock([&] { return table.applied; });
  }

  std::string context = test::make_unique_name("ops");
  SubscriptionId subscription{test::make_unique_name("orders")};
  Table table;
  ReplicaClient ops{connect(), context};
};
LAYBY_ON_BOTH_BROKERS(ExternalLedger);

TEST_P(ExternalLedger, AnActionIsAppliedOnceAcrossARestart) {
  const ParkedView skipped = park("skipped");
  const ParkedView deleted = park("vanished");
  auto node = start_node();
  ASSERT_TRUE(ops.wait_for_entry_state(skipped, "open") && ops.wait_for_entry_state(deleted, "open"));
  const json::value outcome = ops.submit_action(make_action_request("first", "skip", skipped), "30s");
  EXPECT_EQ(outcome.at("result"), "done");
  EXPECT_EQ(outcome.at("entry").at("outcome"), "SKIPPED");

  node.reset();
  table.with_lock([&] { table.rows.erase(deleted.ref); });
  const ParkedView reparked = park("skipped", base_time + 1h);
  const json::object retry = make_action_request("while-down", "retry", deleted);
  ASSERT_TRUE(wait_until([&] { return ops.submit_action(retry).at("decided").as_bool(); }));

  node = start_node();
  EXPECT_EQ(ops.submit_action(retry, "30s").at("result"), "not_parked");
  // The action races with the first scan.
  EXPECT_THAT(ops.get_entry_state(deleted), testing::AnyOf("NOT_PARKED", "UNKNOWN"));
  EXPECT_TRUE(ops.wait_for_entry_state(reparked, "open"));
  EXPECT_THAT(get_applied_actions(), ElementsAre("first", "while-down"));
}

TEST_P(ExternalLedger, AnActionWaitsForAnOwnerAndOnlyOneOfTwoAppliesIt) {
  const ParkedView view = park("k");
  const ParkedView later = park("later");
  ASSERT_TRUE(start_node()->publisher.scan());
  ASSERT_TRUE(ops.wait_for_entry_state(view, "open") && ops.wait_for_entry_state(later, "open"));
  const json::object retry = make_action_request("a", "retry", view);
  ASSERT_TRUE(wait_until([&] { return ops.submit_action(retry).at("decided").as_bool(); }));
  auto first = start_node(false);
  auto second = start_node(false);
  // More calls than the first scan makes.
  ASSERT_TRUE(
      wait_until([&] { return first->my_ledger.owns_call_count > 4 && second->my_ledger.owns_call_count > 4; }));
  EXPECT_THAT(get_applied_actions(), ElementsAre());

  first->my_ledger.owner = second->my_ledger.owner = true;
  EXPECT_EQ(ops.submit_action(retry, "30s").at("result"), "done");
  EXPECT_EQ(ops.submit_action(make_action_request("b", "skip", later), "30s").at("result"), "done");
  first.reset();
  second.reset();
  EXPECT_THAT(get_applied_actions(), ElementsAre("a", "b"));
}

TEST_P(ExternalLedger, TheNextScanRevertsAResolutionAppliedToALaterParking) {
  const ParkedView view = park("k");
  const auto node = start_node();
  ASSERT_TRUE(ops.wait_for_entry_state(view, "open"));
  ASSERT_TRUE(node->publisher.parked(park("k", base_time + 1h)));
  ASSERT_TRUE(node->publisher.resolved(subscription, view.ref, Outcome::skipped));
  ASSERT_TRUE(ops.wait_for_entry_state(view, "SKIPPED"));
  ASSERT_TRUE(node->publisher.scan());
  EXPECT_TRUE(ops.wait_for_entry_state(view, "open"));
}

TEST_P(ExternalLedger, EntryResolvedWhileNoPublisherRunsIsClosedAndALateOutcomeReplacesUnknown) {
  const ParkedView view = park("k");
  ASSERT_TRUE(start_node()->publisher.scan());
  ASSERT_TRUE(ops.wait_for_entry_state(view, "open"));
  table.with_lock([&] { table.rows.clear(); });
  const auto node = start_node();
  ASSERT_TRUE(ops.wait_for_entry_state(view, "UNKNOWN"));
  ASSERT_TRUE(node->publisher.resolved(subscription, view.ref, Outcome::skipped, view.failed_at));
  EXPECT_TRUE(ops.wait_for_entry_state(view, "SKIPPED"));
}

TEST_P(ExternalLedger, ItsEntriesStayParkedWhileItIsSilent) {
  const ParkedView view = park("k");
  ASSERT_TRUE(start_node(true, 100ms)->publisher.scan());
  ASSERT_TRUE(ops.wait_for_entry_state(view, "open"));
  ASSERT_TRUE(wait_until([&] { return ops.get_json("/v1/status").at("subscriptions").at(0).at("state") == "silent"; }));
  EXPECT_EQ(ops.get_entry_state(view), "open");
}

TEST_P(ExternalLedger, AnActionFeedRejectsASubscriptionWithALedgerTopic) {
  backend().create_topic({.name = ledger::Topics{{}, subscription}.ledger()});
  EXPECT_THROW(start_node(), ConfigError);
}

}  // namespace
}  // namespace layby::ops
