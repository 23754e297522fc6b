#include <algorithm>
#include <map>

#include "properties/arbitrary.hpp"
#include "subscription/shard/partition_reader.hpp"

namespace layby::test {
namespace {

using subscription::PartitionReader;

/// The offsets of each key's records, in the order in which they were taken. A keyless record is a key of its own.
using OffsetsByKey = std::map<std::string, std::vector<Offset>>;

void record_offset(OffsetsByKey& taken, const RecordView& record) {
  taken[record.key ? "key " + std::string{*record.key} : std::to_string(record.offset)].push_back(record.offset);
}

/// A partition with gaps in its offsets, read in batches of any size.
class GeneratedPartition {
 public:
  GeneratedPartition() {
    for (int count = generate_int(0, 40); count > 0; --count) {
      end_ += generate_int(0, 3);
      const auto key = static_cast<std::size_t>(generate_int(0, static_cast<int>(keys.size()) + 1));
      records.push_back({.offset = end_++});
      if (key < keys.size()) records.back().key = keys[key];
    }
    end_ += generate_int(0, 2);
  }

  [[nodiscard]] bool is_consumed(const PartitionReader& source) const {
    return !source.has_batch() && source.has_reached(end_);
  }

  /// Returns the next record, or null if this step only fetched a batch or skipped records.
  const RecordView* advance_reader(PartitionReader& source) const {
    if (source.has_batch()) return source.advance();
    auto batch = std::make_shared<broker::Batch>();
    batch->next_offset = std::min(end_, source.get_cursor_offset() + generate_int(1, 20));
    std::ranges::copy_if(records, std::back_inserter(batch->records), [&](const RecordView& record) {
      return record.offset >= source.get_cursor_offset() && record.offset < batch->next_offset;
    });
    source.set_batch(std::move(batch));
    return nullptr;
  }

  const std::vector<std::string> keys{"", "a", std::string(40, 'b'), std::string(2000, 'c') + "1",
                                      std::string(2000, 'c') + "2"};
  std::vector<RecordView> records;

 private:
  Offset end_ = 0;
};

ledger::Position round_trip_position(const ledger::Position& position) {
  return ledger::decode_checkpoint(encode(ledger::Checkpoint{.positions = {position}})).positions.at(0);
}

RC_GTEST_PROP(Checkpoint, EveryRecordIsReadOnceInKeyOrderAcrossDeferralsAndRestarts, ()) {
  const GeneratedPartition partition;
  std::optional<PartitionReader> source{std::in_place, Origin{}, 0, ledger::Position{}};
  OffsetsByKey taken;
  const auto call_back = [&](const std::string& key) { source->request_replay(ledger::make_entry_key(key)); };
  for (int steps = generate_int(0, 150); steps > 0; --steps) {
    const int choice = generate_int(0, 12);
    if (choice == 0) {
      source.emplace(Origin{}, 0, round_trip_position(source->get_position()));
    } else if (choice == 1) {
      call_back(partition.keys.at(generate_int(0, static_cast<int>(partition.keys.size()))));
    } else if (const RecordView* record = partition.advance_reader(*source)) {
      choice < 5 && record->key ? source->defer_key(*record) : record_offset(taken, *record);
    }
  }
  for (int steps = 0; !partition.is_consumed(*source); ++steps) {
    RC_ASSERT(steps < 10'000);
    std::ranges::for_each(partition.keys, call_back);
    if (const RecordView* record = partition.advance_reader(*source)) record_offset(taken, *record);
  }

  OffsetsByKey expected;
  for (const RecordView& record : partition.records) record_offset(expected, record);
  RC_ASSERT(taken == expected);
}

}  // namespace
}  // namespace layby::test
