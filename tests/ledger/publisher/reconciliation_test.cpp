#include <format>

#include "fixture.hpp"
#include "layby/action_feed.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "support/brokers.hpp"

namespace layby::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// An external ledger whose entries are resolved while no publisher that knows them is running.
class Reconciliation : public BrokerTest {
 protected:
  void SetUp() override { broker().create_topic(ops_topic, 1); }

  LedgerPublisher make_publisher(FakeLedger& ledger) { return {ledger, ops_link(broker(), context)}; }

  void park(const std::string& key, Time failed_at = Time{Duration{7}}) {
    ledger.put({.subscription = subscription, .ref = make_ref(key), .failed_at = failed_at, .tail = 1});
  }

  /// "KEY@FAILED_AT" of each resolution with the outcome `unknown` in the ops command topic.
  std::vector<std::string> read_inferred_resolutions() {
    std::vector<std::string> resolutions;
    for (const Record& record : read_all(ops_topic)) {
      const OpsMessage message = ledger::decode_message(record.value.value());
      const auto* resolution = std::get_if<Resolution>(&message.body);
      if (resolution == nullptr || resolution->outcome != Outcome::unknown) continue;
      resolutions.push_back(
          std::format("{}@{}", *resolution->ref.key, resolution->failed_at.value().time_since_epoch().count()));
    }
    return resolutions;
  }

  std::string context = make_unique_name("ops");
  std::string ops_topic = ledger::get_ops_commands_topic({}, context);
  SubscriptionId subscription{make_unique_name("orders")};
  FakeLedger ledger;
};
LAYBY_ON_BOTH_BROKERS(Reconciliation);

TEST_P(Reconciliation, EntryResolvedAcrossARestartIsResolvedOnce) {
  for (const char* key : {"parked", "resolved", "skipped"}) park(key);
  {
    LedgerPublisher publisher = make_publisher(ledger);
    ASSERT_TRUE(publisher.scan());
    publisher.act({.kind = Action::Kind::skip, .subscription = subscription, .ref = make_ref("skipped")});
  }
  ledger.remove("resolved");
  ASSERT_TRUE(make_publisher(ledger).scan());
  ASSERT_TRUE(make_publisher(ledger).scan());
  EXPECT_THAT(read_inferred_resolutions(), ElementsAre("resolved@7"));
}

TEST_P(Reconciliation, EmptyLedgerIsReconciledOnlyForItsOwnSubscription) {
  park("a");
  ASSERT_TRUE(make_publisher(ledger).scan());
  ledger.remove("a");
  LedgerPublisher publisher = make_publisher(ledger);
  ASSERT_TRUE(publisher.scan());
  EXPECT_THAT(read_inferred_resolutions(), IsEmpty());

  const ActionFeed feed{broker(), subscription, ledger, publisher};
  ASSERT_TRUE(publisher.scan());
  EXPECT_THAT(read_inferred_resolutions(), ElementsAre("a@7"));
}

TEST_P(Reconciliation, RunningNodeResolvesOnlyTheKeysThatItOwns) {
  FakeLedger successor_ledger;
  successor_ledger.set_summary({.subscription = subscription});
  successor_ledger.hand_over("elsewhere");
  LedgerPublisher successor = make_publisher(successor_ledger);
  ASSERT_TRUE(successor.scan());

  for (const char* key : {"moved", "elsewhere"}) park(key);
  ASSERT_TRUE(make_publisher(ledger).scan());
  ASSERT_TRUE(successor.scan());
  EXPECT_THAT(read_inferred_resolutions(), ElementsAre("moved@7"));
}

TEST_P(Reconciliation, KeyThatParkedAgainKeepsItsNewParking) {
  park("a");
  ASSERT_TRUE(make_publisher(ledger).scan());
  park("a", Time{Duration{9}});
  ASSERT_TRUE(make_publisher(ledger).scan());
  EXPECT_THAT(read_inferred_resolutions(), ElementsAre("a@7"));
  ledger.remove("a");
  park("b");
  ASSERT_TRUE(make_publisher(ledger).scan());
  EXPECT_THAT(read_inferred_resolutions(), ElementsAre("a@7", "a@9"));
}

}  // namespace
}  // namespace layby::test
