#include "ops/readers/held_reader.hpp"

#include <algorithm>
#include <format>

#include "broker/scan.hpp"
#include "ledger/chunks.hpp"
#include "ledger/held.hpp"
#include "ledger/topics.hpp"
#include "ops/readers/indexing.hpp"

namespace layby::ops {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_read_bytes = 4 * 1024 * 1024;

struct Chunk {
  ledger::ChunkKey key;
  ledger::HeldRecordId slot;
};

/// None for a record that layby did not write, which must not hide the others.
std::optional<Chunk> parse_chunk(const RecordView& record) try {
  const ledger::ChunkKey key = ledger::parse_chunk_key(record.key.value_or(""));
  return Chunk{key, ledger::parse_held_name(key.name)};
} catch (const FormatError&) {
  return std::nullopt;
}

std::vector<broker::Bounds> read_ranges(core::sqlite::Rows rows) {
  std::vector<broker::Bounds> ranges;
  while (rows.step()) ranges.push_back({rows.get_integer(0), rows.get_integer(1) + 1});
  return broker::coalesce_ranges(ranges);
}

}  // namespace

HeldReader::HeldReader(broker::Backend& backend) : backend_(backend), database_("") {
  database_.execute_script(
      "PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16384;"
      "CREATE TABLE held (part INTEGER, parking INTEGER, position INTEGER, first INTEGER, last INTEGER, "
      "PRIMARY KEY (part, parking, position)) WITHOUT ROWID");
}

std::optional<std::map<std::uint64_t, Record>> HeldReader::read_records(const ParkedView& view, std::uint64_t from,
                                                                        std::uint64_t to, const std::stop_token& stop) {
  const SubscriptionId& subscription = view.subscription;
  const Parking& parking = *view.ref.parking;
  // A replacement moves the indexes that operators see, and not the records.
  from -= view.replaced;
  to -= view.replaced;
  const broker::TopicPartition partition{ledger::Topics{backend_.get_names(), subscription}.held(), parking.shard};
  const auto topic = backend_.find_topic(partition.topic);
  if (!topic) throw RefusedError(std::format("the topic {} with the held records does not exist", partition.topic));

  const TimedLock lock{mutex_, reader_timeout};
  if (!lock.owns_lock()) return std::nullopt;
  if (!reader_) reader_ = backend_.create_reader({.poll_timeout = 10ms});
  IndexState& state = get_index_state(partition, topic->id);
  if (!update_index(partition, state, stop)) return std::nullopt;

  std::map<std::uint64_t, Record> records;
  std::size_t byte_count = 0;
  ledger::ChunkAssembler joiner;
  const auto collect_chunk = [&](const RecordView& record) {
    const auto chunk = parse_chunk(record);
    const bool is_selected = chunk && record.value && chunk->slot.parking == ledger::SequenceNumber{parking.number} &&
                             chunk->slot.index >= from && chunk->slot.index < to;
    if (auto value = is_selected ? joiner.add_chunk(chunk->key, *record.value) : std::nullopt) {
      byte_count += value->size();
      records[chunk->slot.index + view.replaced] = ledger::HeldRecord{std::move(*value)}.copy();
    }
    return byte_count < max_read_bytes;
  };
  const auto ranges = read_ranges(
      database_.query("SELECT first, last FROM held WHERE (part, parking) = (?, ?) AND position >= ? AND position < ? "
                      "ORDER BY position",
                      state.number, static_cast<std::int64_t>(parking.number), static_cast<std::int64_t>(from),
                      static_cast<std::int64_t>(to)));
  const auto deadline = std::chrono::steady_clock::now() + reader_timeout;
  for (const broker::Bounds& range : ranges) {
    if (!broker::scan(*reader_, partition, range, collect_chunk, stop)) break;
    if (!records.empty() && std::chrono::steady_clock::now() > deadline) break;
  }
  if (stop.stop_requested()) return std::nullopt;
  return records;
}

HeldReader::IndexState& HeldReader::get_index_state(const broker::TopicPartition& partition,
                                                    const std::string& topic_id) {
  IndexState& state = partitions_.try_emplace(partition, IndexState{std::ssize(partitions_)}).first->second;
  if (state.topic_id != topic_id) {
    database_.execute("DELETE FROM held WHERE part = ?", state.number);
    state = {state.number, topic_id};
  }
  return state;
}

bool HeldReader::update_index(const broker::TopicPartition& partition, IndexState& state, const std::stop_token& stop) {
  const broker::Bounds range = backend_.get_bounds(partition, broker::Isolation::committed);
  const auto index_next = [&](const RecordView& record) LAYBY_REQUIRES(mutex_) { index_record(state.number, record); };
  return index_range(*reader_, partition, range, state.next, database_, index_next, stop);
}

void HeldReader::index_record(std::int64_t partition, const RecordView& record) {
  const auto chunk = parse_chunk(record);
  if (!chunk) return;
  const auto parking = static_cast<std::int64_t>(chunk->slot.parking);
  const auto record_index = static_cast<std::int64_t>(chunk->slot.index);
  if (!record.value) {
    database_.execute("DELETE FROM held WHERE (part, parking, position) = (?, ?, ?)", partition, parking, record_index);
  } else if (chunk->key.index == 0) {
    database_.execute("REPLACE INTO held VALUES (?1, ?2, ?3, ?4, ?4)", partition, parking, record_index, record.offset);
  } else {
    database_.execute("UPDATE held SET last = ?4 WHERE (part, parking, position) = (?1, ?2, ?3)", partition, parking,
                      record_index, record.offset);
  }
}

}  // namespace layby::ops
