#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "fake_service_fixture.hpp"
#include "ledger/entry_id.hpp"

namespace layby::ops {
namespace {

using testing::HasSubstr;
using testing::Not;

/// An ops log in which the first release has stored an entry, an action on it and a job.
class LegacyId : public FakeServiceFixture {
 protected:
  LegacyId() {
    write_ledger("first-ledger", {view});
    create_commands_topic();
    const Action retry = make_action(view, "retry");
    const std::vector<Change> changes{
        {Event::parked, base_time, Entry{.id = legacy_id, .view = view}},
        {Event::requested, base_time,
         ActionRecord{.id = "retry", .subscription = subscription, .entry = legacy_id, .request = retry}},
        {Event::chosen, base_time, JobPart{"job", 0, {legacy_id + "@0:3"}}},
        {Event::finished, base_time,
         Job{.id = "job",
             .ids_digest = "digest-of-ids",
             .state = Job::State::finished,
             .started_at = now,
             .ended_at = now,
             .entry_count = 1}}};
    for (const Change& change : changes) broker().produce(std::vector{to_record(change, ops_topics)});
  }

  void publish_as_legacy_node(const ParkedView& entry) const {
    Record record = ledger::to_record(ledger::make_system_message(entry), ops_topics.commands.topic);
    record.key = "entry/" + legacy_id;
    broker().produce(std::vector{record});
  }

  /// The keys and values that compaction keeps of the context's topics.
  [[nodiscard]] std::string read_compacted() const {
    std::string text;
    for (const std::string& topic : {ops_topics.log.topic, ops_topics.commands.topic}) {
      std::map<std::string, std::string> latest;
      for (const Record& record : read_all(topic)) latest[*record.key] = record.value.value_or("");
      for (const auto& [key, value] : latest) text += value.empty() ? "" : key + value;
    }
    return text;
  }

  Time now = SystemClock{}.now();
  ParkedView view = make_entry(1);
  std::string legacy_id = ledger::get_legacy_id(subscription, view.ref);
};
LAYBY_ON_BOTH_BROKERS(LegacyId);

TEST(EntryId, DoesNotDependOnTheKeyOfAParking) {
  ParkedView guess = make_parked_view(1);
  guess.ref.key = "another";
  EXPECT_EQ(get_entry_id(guess), get_entry_id(make_parked_view(1)));
  EXPECT_NE(get_entry_id(make_parked_view(2)), get_entry_id(make_parked_view(1)));
}

TEST_P(LegacyId, AStoredEntryKeepsItsIdAndItsHistory) {
  ReplicaClient replica{broker(), context};
  view.retries = 7;
  view.stamp = make_stamp(2);
  publish_message(view);
  ASSERT_TRUE(test::wait_until([&] { return replica.get_json("/v1/entries/" + legacy_id).at("retries") == 7; }));
  EXPECT_EQ(replica.get_json("/v1/entries").at("total"), 1);
  EXPECT_EQ(get_string(replica.get_json("/v1/entries/" + get_entry_id(view)).at("entry")), legacy_id);

  replica.submit_action({{"action", "by-alias"}, {"kind", "skip"}, {"id", get_entry_id(view)}});
  EXPECT_TRUE(test::wait_until(
      [&] { return replica.get_json("/v1/entries/" + legacy_id).at("history").as_array().size() == 2; }));
}

TEST_P(LegacyId, AnErasureLeavesNoCopyOfIt) {
  ReplicaClient replica{broker(), context};
  publish_as_legacy_node(view);
  publish_message(make_resolution(view, Outcome::erased));
  const json::object erasure{{"action", "erasure"},
                             {"kind", "erase"},
                             {"service", subscription.service},
                             {"key", *view.ref.key},
                             {"archive_end", 0}};
  replica.submit_action(erasure);
  ASSERT_TRUE(test::wait_until([&] { return !read_commands().empty(); }));
  publish_message(
      Answer{.action = "erasure", .subscription = subscription, .stamp = make_stamp(20), .erased = {legacy_id}});
  ASSERT_EQ(replica.submit_action(erasure, "30s").at("result"), "done");
  EXPECT_THAT(read_compacted(), testing::AllOf(Not(HasSubstr(legacy_id)), Not(HasSubstr("digest-of-ids"))));
  EXPECT_EQ(replica.get_entry_state(view), "ERASED");
  EXPECT_EQ(replica.get_json("/v1/entries/" + get_entry_id(view)).at("history").as_array().size(), 1U);
  EXPECT_EQ(replica.send_request({.target = "/v1/entries/" + legacy_id}).status, 404);

  publish_as_legacy_node(view);
  EXPECT_TRUE(test::wait_until([&] { return !read_compacted().contains(legacy_id); }));
}

TEST_P(LegacyId, AnEntryThatTheFirstReleaseErasedLosesIt) {
  const std::string placeholder_id = ledger::get_legacy_id(subscription, make_entry(2).ref);
  const auto make_erased = [&](const std::string& id, AggregateRef ref) {
    ref.key.reset();
    return Entry{.id = id,
                 .view = {.subscription = subscription, .ref = ref, .first_reason = "[erased]", .reason = "[erased]"},
                 .resolution = Resolution{.subscription = subscription, .ref = ref, .outcome = Outcome::erased},
                 .closed_at = now - 2h};
  };
  Action retry = make_action(view, "retry");
  retry.ref->key.reset();
  const Action erasure{.id = "erasure",
                       .kind = Action::Kind::erase,
                       .subscription = subscription,
                       .by = "on-call",
                       .erasure = Erasure{}};
  const std::vector<Change> changes{
      {Event::erased, now, make_erased(legacy_id, view.ref)},
      {Event::erased, now, make_erased(placeholder_id, {})},
      {Event::erased, now,
       ActionRecord{.id = "retry", .subscription = subscription, .entry = legacy_id, .request = retry, .at = now}},
      {Event::erased, now,
       ActionRecord{
           .id = "erasure",
           .subscription = subscription,
           .request = erasure,
           .at = now,
           .answers = {{.action = "erasure", .subscription = subscription, .at = now, .erased = {placeholder_id}}}}}};
  for (const Change& change : changes) broker().produce(std::vector{to_record(change, ops_topics)});
  broker().produce(std::vector{to_record(JobCommand{.job = "job", .by = "on-call", .ids = {legacy_id}}, ops_topics)});

  ReplicaClient replica{broker(), context};
  EXPECT_TRUE(test::wait_until([&] {
    const std::string compacted = read_compacted();
    return !compacted.contains(legacy_id) && !compacted.contains(placeholder_id);
  })) << read_compacted();
  EXPECT_EQ(replica.get_entry_state(view), "ERASED");
  EXPECT_EQ(replica.get_json("/v1/entries/" + get_entry_id(view)).at("history").as_array().size(), 1U);
}

}  // namespace
}  // namespace layby::ops
