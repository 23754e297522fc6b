#include <set>

#include <gmock/gmock.h>

#include "ledger/formats.hpp"
#include "ops/causes/cause.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class OpsView : public testing::Test, public AggregateHarness {
 protected:
  [[nodiscard]] std::vector<std::uint64_t> list_parking_numbers(const EntryFilter& filter, int page_size = 2) const {
    std::vector<std::uint64_t> numbers;
    EntryPage page;
    do {
      page = view.get_entry_table().list_entries(filter, page.next, page_size);
      for (const Entry& entry : page.entries) numbers.push_back(entry.view.ref.parking->number);
    } while (page.next);
    EXPECT_EQ(view.get_entry_table().count_entries(filter), numbers.size());
    return numbers;
  }
};

ParkedView make_failed_entry(std::uint64_t number, std::string reason, Status status = Status::scheduled) {
  ParkedView view = make_parked_view(number);
  view.reason = std::move(reason);
  view.status = status;
  return view;
}

TEST_F(OpsView, FiltersSelectExactlyTheMatchingEntries) {
  ParkedView other_subscription = make_parked_view(5, 1, {"mail", "default"});
  other_subscription.ref.topic = "letters";
  handle_inputs(make_failed_entry(1, "order 17 has no price"),
                make_failed_entry(2, "timeout after 30s", Status::exhausted),
                make_failed_entry(3, "order 9001 has no price", Status::exhausted),
                make_resolution(make_parked_view(4), Outcome::retried), other_subscription);
  EXPECT_THAT(list_parking_numbers({}), ElementsAre(1, 2, 3, 5));
  EXPECT_THAT(list_parking_numbers({.service = "orders", .subscription = "charge"}), ElementsAre(1, 2, 3));
  EXPECT_THAT(list_parking_numbers({.topic = "letters"}), ElementsAre(5));
  EXPECT_THAT(list_parking_numbers({.key = "key-2"}), ElementsAre(2));
  EXPECT_THAT(list_parking_numbers({.key = "key-"}), IsEmpty());
  EXPECT_THAT(list_parking_numbers({.cause = "Order 5 has no"}), ElementsAre(1, 3));
  EXPECT_THAT(list_parking_numbers({.cause = get_cause_id("timeout after #")}), ElementsAre(2));
  EXPECT_THAT(list_parking_numbers({.cause = "%' OR 1=1 --"}), IsEmpty());
  EXPECT_THAT(list_parking_numbers({.since = base_time + 2ms}), ElementsAre(2, 3, 5));
  EXPECT_THAT(list_parking_numbers({.statuses = {Status::exhausted}}), ElementsAre(2, 3));
  EXPECT_THAT(list_parking_numbers({.resolved = true}), ElementsAre(4));

  const CauseCount largest = view.get_entry_table().count_by_cause({}, 10).at(0);
  EXPECT_EQ(largest.cause, "order # has no price");
  EXPECT_EQ(largest.entries, 2U);
  EXPECT_EQ(largest.held, 6U);
  EXPECT_EQ(view.get_entry_table().count_by_subscription().at(get_sample_subscription()).oldest, base_time + 1ms);
}

TEST_F(OpsView, CountsFollowAnEntryFromOneCauseToAnother) {
  handle_inputs(make_failed_entry(1, "no price"), make_failed_entry(2, "no price"), make_failed_entry(3, "no stock"));
  ParkedView moved = make_failed_entry(3, "no price", Status::exhausted);
  ++moved.stamp->sequence;
  handle_inputs(moved, make_resolution(make_failed_entry(1, "no price"), Outcome::retried));
  EXPECT_THAT(list_parking_numbers({}), ElementsAre(2, 3));
  EXPECT_THAT(list_parking_numbers({.cause = "price", .statuses = {Status::exhausted}}), ElementsAre(3));
  EXPECT_THAT(list_parking_numbers({.cause = "stock"}), IsEmpty());
  EXPECT_THAT(view.get_entry_table().count_by_cause({}, 10),
              ElementsAre(testing::FieldsAre(get_sample_subscription(), "no price", 2, 6, get_cause_id("no price"))));
  EXPECT_THAT(view.get_entry_table().count_by_cause({.since = base_time + 3ms}, 10),
              ElementsAre(testing::FieldsAre(get_sample_subscription(), "no price", 1, 3, get_cause_id("no price"))));
  const StatusCounts counts = view.get_entry_table().count_by_status({.cause = "price"});
  EXPECT_THAT(counts.open, ElementsAre(testing::Pair(Status::scheduled, 1), testing::Pair(Status::exhausted, 1)));
  EXPECT_EQ(view.get_entry_table().count_by_subscription().at(get_sample_subscription()).held, 6U);
}

TEST_F(OpsView, KeysOfAnyBytesAndLengthAreFound) {
  const std::string long_key(5000, 'k');
  const std::vector<std::optional<std::string>> keys{std::nullopt, "", std::string{"\0\xff", 2},
                                                     ledger::make_entry_key(long_key)};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    ParkedView view = make_parked_view(i);
    view.ref.key = keys[i];
    handle_inputs(view);
    EXPECT_EQ(get_entry(view).view, view);
  }
  EXPECT_THAT(list_parking_numbers({.key = ""}), ElementsAre(1));
  EXPECT_THAT(list_parking_numbers({.key = keys[2]}), ElementsAre(2));
  EXPECT_THAT(list_parking_numbers({.key = long_key}), ElementsAre(3));
}

TEST_F(OpsView, PagesMissNothingWhenTimesTieAndEntriesResolveBetweenThem) {
  for (std::uint64_t number = 0; number < 50; ++number) {
    ParkedView view = make_failed_entry(number, number % 2 == 0 ? "even" : "odd");
    view.failed_at = base_time;
    handle_inputs(view);
  }
  std::set<std::string> listed_ids;
  EntryPage page;
  do {
    page = view.get_entry_table().list_entries({}, page.next, 7);
    for (const Entry& entry : page.entries) {
      EXPECT_TRUE(listed_ids.insert(entry.id).second);
      handle_inputs(make_resolution(entry.view, Outcome::retried));
    }
  } while (page.next);
  EXPECT_EQ(listed_ids.size(), 50U);
  EXPECT_EQ(list_parking_numbers({.resolved = true}, 7).size(), 50U);
}

TEST_F(OpsView, TheDigestIsThatOfTheOpenEntries) {
  handle_inputs(make_parked_view(1), make_parked_view(2), make_parked_view(3), make_parked_view(2, 4),
                make_resolution(make_parked_view(3), Outcome::resolved));
  EXPECT_EQ(view.get_entry_table().compute_digest({get_sample_subscription(), "first-ledger", 0}),
            ledger::compute_entry_digest(1, make_stamp(1)) ^ ledger::compute_entry_digest(2, make_stamp(4)));
}

TEST_F(OpsView, ResolvedEntriesExpireByOpsClockAndTheirHistoryAfterThem) {
  handle_inputs(make_parked_view(1), make_parked_view(2));
  request_action(make_action(make_parked_view(1), "on-closed"));
  request_action(make_action(make_parked_view(2), "on-open"));
  Resolution skewed_resolution = make_resolution(make_parked_view(1), Outcome::retried);
  skewed_resolution.resolved_at = Time{};
  handle_inputs(skewed_resolution);
  EXPECT_THAT(view.get_expiry_scanner().find_expired_keys(base_time + 1h, 1h, 10), IsEmpty());
  ASSERT_THAT(view.get_expiry_scanner().find_expired_keys(base_time + 1h + 1s, 1h, 10),
              ElementsAre("entry/" + get_entry_id(make_parked_view(1))));
  run_batch([](Aggregate& aggregate) { aggregate.remove_log_key("entry/" + get_entry_id(make_parked_view(1))); });
  EXPECT_THAT(view.get_expiry_scanner().find_expired_keys(base_time + 1h + 1s, 1h, 10),
              ElementsAre("action/on-closed"));
  EXPECT_THAT(list_parking_numbers({.resolved = true}), IsEmpty());
}

TEST_F(OpsView, ASearchMatchesAKeyPrefixOrItsLastNumber) {
  const std::vector<std::string> keys{"order-123", "order-1234", R"({"id":00123})", "123-abc-7", "order-\xff\xff", "%"};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    ParkedView view = make_parked_view(i);
    view.ref.key = keys[i];
    handle_inputs(view);
  }
  EXPECT_THAT(list_parking_numbers({.search = "123"}), ElementsAre(0, 2, 3));
  EXPECT_THAT(list_parking_numbers({.search = "order-123"}), ElementsAre(0, 1));
  EXPECT_THAT(list_parking_numbers({.search = "order-"}), ElementsAre(0, 1, 4));
  EXPECT_THAT(list_parking_numbers({.search = "%"}), ElementsAre(5));
  EXPECT_THAT(list_parking_numbers({.search = "99999999999999999999"}), IsEmpty());
  EXPECT_THAT(list_parking_numbers({.key = "order-1234", .search = "123"}), IsEmpty());
  EXPECT_THAT(list_parking_numbers({.service = "mail", .search = "123"}), IsEmpty());
}

TEST_F(OpsView, ASearchThatMatchesTooManyKeysIsRejected) {
  run_batch([](Aggregate& aggregate) {
    for (std::uint64_t number = 0; number <= 10'000; ++number) aggregate.handle(make_parked_view(number));
  });
  EXPECT_THROW(view.get_entry_table().validate_filter({.search = "key-"}), ConfigError);
  EXPECT_NO_THROW(view.get_entry_table().validate_filter({.search = "key-1"}));
}

TEST_F(OpsView, ATimeRangeIsHalfOpen) {
  for (std::uint64_t number = 0; number < 6; ++number, now += 1ms) {
    handle_inputs(make_parked_view(number), make_resolution(make_parked_view(number + 10), Outcome::resolved));
  }
  EntryFilter range{.since = base_time + 1ms, .until = base_time + 4ms};
  EXPECT_THAT(list_parking_numbers(range), ElementsAre(1, 2, 3));
  EXPECT_THAT(list_parking_numbers({.since = base_time + 1ms, .until = base_time + 5ms}), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(view.get_entry_table().count_by_cause({.since = base_time + 1ms, .until = base_time + 5ms}, 1).at(0).held,
            12U);
  EXPECT_THAT(list_parking_numbers({.since = base_time + 5ms, .until = base_time + 1ms}), IsEmpty());
  range.resolved = true;
  EXPECT_THAT(list_parking_numbers(range), ElementsAre(13, 12, 11));
  range.statuses = {Status::scheduled};
  EXPECT_EQ(view.get_entry_table().count_by_status(range).open.at(Status::scheduled), 3U);
  EXPECT_EQ(view.get_entry_table().count_by_status(range).resolved, 3U);
}

TEST_F(OpsView, TheSeriesCountsEachParkingOnceAndSurvivesCompaction) {
  handle_inputs(make_parked_view(1), make_parked_view(2), make_parked_view(3, 1, {"mail", "default"}));
  now += 25s;
  handle_inputs(make_parked_view(1), make_parked_view(2, 5), make_resolution(make_parked_view(1), Outcome::retried),
                make_resolution(make_parked_view(4), Outcome::resolved));
  handle_inputs(make_resolution(make_parked_view(1), Outcome::skipped));

  View rebuilt;
  for (const auto& [key, value] : log) rebuilt.apply_records(std::vector<LogRecord>{*decode_change(value)}, 1);
  const auto get_bucket_counts = [&](const std::optional<std::string>& service, Duration step) {
    EXPECT_EQ(rebuilt.get_series_table().get_series(service, {}, step, base_time, now),
              view.get_series_table().get_series(service, {}, step, base_time, now));
    std::vector<std::pair<int, int>> counts;
    for (const Bucket& bucket : view.get_series_table().get_series(service, {}, step, base_time, now))
      counts.emplace_back(bucket.parked, bucket.resolved);
    return counts;
  };
  using testing::Pair;
  EXPECT_THAT(get_bucket_counts({}, 10s), ElementsAre(Pair(3, 0), Pair(0, 0), Pair(1, 2)));
  EXPECT_THAT(get_bucket_counts("orders", 1h), ElementsAre(Pair(3, 2)));
}

TEST_F(OpsView, AnEntryKeepsTheLatestDistinctFailures) {
  ParkedView view = make_parked_view(1);
  const auto record_failure = [&](const std::string& reason) {
    view.reason = reason;
    view.last_failed_at += 1s;
    ++view.retries;
    ++view.stamp->sequence;
    handle_inputs(view);
  };
  handle_inputs(view);
  for (const char* reason : {"timeout after 30s", "timeout after 31s", "no such card"}) record_failure(reason);
  EXPECT_THAT(get_entry(view).earlier_failures, ElementsAre(Failure{view.failed_at + 2s, "timeout after 31s", 2}));
  for (view.offset = 0; view.offset < 30; ++view.offset) record_failure("no such card");
  EXPECT_EQ(get_entry(view).earlier_failures.size(), 10U);
  EXPECT_EQ(get_entry(view).earlier_failures.back().offset, 28);
}

TEST_F(OpsView, ErrorsAtTheEndOfOneLongTraceAreDifferentCauses) {
  std::string trace = "exit 1: Traceback (most recent call last):\n";
  for (int frame = 0; frame < 20; ++frame) trace += "  File \"/app/façade.py\", line 17, in charge\n";
  handle_inputs(make_failed_entry(1, trace + "KeyError: 'currency'"),
                make_failed_entry(2, trace + "ConnectionError: bank is down"));
  EXPECT_EQ(view.get_entry_table().count_by_cause({}, 10).size(), 2U);
  EXPECT_THAT(list_parking_numbers({.cause = "bank is down"}), ElementsAre(2));
  EXPECT_THAT(list_parking_numbers({.cause = "Traceback"}), ElementsAre(1, 2));
}

TEST(OpsCause, IdsAndNumbersDoNotMatter) {
  EXPECT_EQ(get_cause_pattern("HTTP 500: order-17 of 2027-01-02T15:04:05Z\n  failed"), "HTTP 500: order-# of # failed");
  EXPECT_EQ(get_cause_pattern("no user 550e8400-e29b-41d4-abcd-446655440000."), "no user #.");
  EXPECT_EQ(get_cause_pattern("no user abcdefab-faced-beef-abcd-446655440000."), "no user #.");
  EXPECT_EQ(get_cause_pattern("amount -12.50 at 10.0.0.1:80"), get_cause_pattern("amount 3 at 192.168.1.20:8080"));
  EXPECT_EQ(get_cause_pattern(R"({"error":"card declined","id":7})"), R"({"error":"card declined","id":#})");
  EXPECT_EQ(get_cause_pattern("bad façade"), "bad façade");
  EXPECT_LE(get_cause_pattern(std::string(4000, 'x')).size(), 240U);
}

}  // namespace
}  // namespace layby::ops
