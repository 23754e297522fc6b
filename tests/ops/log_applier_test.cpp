#include "ops/view/log_applier.hpp"

#include <deque>

#include <gtest/gtest.h>

#include "samples.hpp"

namespace layby::ops {
namespace {

TEST(OpsLogApplier, EachRecordIsAppliedOnceByTheLeaderOrTheFollower) {
  View view;
  LogApplier applier{view, "log", core::Logger{{}}};
  std::deque<Record> stored;
  const auto make_change = [](Offset offset) { return Change{Event::advanced, base_time, Cursor{"commands", offset}}; };
  const auto apply_as_follower = [&](const std::vector<Offset>& offsets) {
    broker::Batch batch;
    for (const Offset offset : offsets) {
      const Record& record = stored.emplace_back(to_record(make_change(offset), Topics{{}, "ops"}));
      batch.records.push_back({.key = record.key, .value = record.value});
      batch.records.back().offset = offset;
    }
    batch.next_offset = offsets.back() + 1;
    applier.apply_records(batch);
    return std::pair{view.get_cursor().next_offset, view.get_position()};
  };
  const auto apply_as_leader = [&](const std::vector<Offset>& offsets) {
    std::vector<LogRecord> records;
    records.reserve(offsets.size());
    for (const Offset offset : offsets) records.emplace_back(make_change(offset));
    applier.apply_records(records, offsets);
    return std::pair{view.get_cursor().next_offset, view.get_position()};
  };
  const auto make_expected_state = [](Offset last) { return std::pair{last, last + 1}; };

  EXPECT_EQ(apply_as_leader({0, 1, 2}), make_expected_state(2));
  EXPECT_EQ(apply_as_follower({0, 1}), make_expected_state(2));
  EXPECT_EQ(apply_as_follower({2, 4}), make_expected_state(4));
  EXPECT_EQ(apply_as_leader({4, 5}), make_expected_state(5));
  EXPECT_EQ(apply_as_follower({5, 7, 8, 10}), make_expected_state(10));
  EXPECT_EQ(apply_as_leader({7, 8}), make_expected_state(10));
}

}  // namespace
}  // namespace layby::ops
