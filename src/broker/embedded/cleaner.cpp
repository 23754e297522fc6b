#include "broker/embedded/cleaner.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include <xxhash.h>

#include "broker/embedded/chunk.hpp"
#include "broker/embedded/log.hpp"
#include "broker/validation.hpp"
#include "core/auto_reset_event.hpp"
#include "core/ids.hpp"
#include "core/millis.hpp"

namespace layby::broker::embedded {
namespace {

// Lets waiting writers acquire the file's lock between two steps.
constexpr Duration step_delay{2};
constexpr std::size_t step_bytes = 1024 * 1024;

using core::to_millis;

struct PartitionState {
  std::int64_t id = 0;
  bool compacted = false;
  std::optional<Duration> retention;
  Offset clean_offset = 0;
  std::int64_t clean_bytes = 0;
  /// When the oldest tombstone below `clean_offset` was first cleaned.
  std::optional<std::int64_t> tombstone_at;
};

std::vector<PartitionState> list_partitions(Store& store) {
  std::vector<PartitionState> partitions;
  store.read([&](Database& database) {
    auto rows = database.query(
        "SELECT partitions.id, compacted, retention_ms, clean_offset, clean_bytes, tombstone_at"
        " FROM partitions JOIN topics ON name = topic WHERE end_offset > start_offset");
    while (rows.step()) {
      PartitionState& partition = partitions.emplace_back(PartitionState{.id = rows.get_integer(0),
                                                                         .compacted = rows.get_integer(1) != 0,
                                                                         .clean_offset = rows.get_integer(3),
                                                                         .clean_bytes = rows.get_integer(4)});
      if (!rows.is_null(2)) partition.retention = Duration{rows.get_integer(2)};
      if (!rows.is_null(5)) partition.tombstone_at = rows.get_integer(5);
    }
  });
  return partitions;
}

/// Visits (end_offset, appended_at, records) of the chunks after `from`, until `visit` returns false.
template <class Visit>
void for_each_chunk(Database& database, const PartitionState& partition, Offset from, Visit visit) {
  auto chunk = database.query(
      "SELECT end_offset, appended_at, records FROM chunks WHERE partition = ? AND end_offset > ? ORDER BY 1",
      partition.id, from);
  while (chunk.step() && visit(chunk.get_integer(0), chunk.get_integer(1), chunk.get_bytes(2))) {
  }
}

/// The end and size of the chunks after `from` that were appended before `time`, up to about `max_bytes`.
struct ChunkRange {
  Offset end = 0;
  std::int64_t bytes = 0;
};

ChunkRange find_older_chunks(Store& store, const PartitionState& partition, Offset from, Time time,
                             std::int64_t max_bytes) {
  ChunkRange range{.end = from};
  store.read([&](Database& database) {
    auto chunk = database.query(
        "SELECT end_offset, appended_at, length(records) FROM chunks WHERE partition = ? AND end_offset > ? ORDER BY 1",
        partition.id, from);
    while (range.bytes < max_bytes && chunk.step() && chunk.get_integer(1) < to_millis(time)) {
      range = {.end = chunk.get_integer(0), .bytes = range.bytes + chunk.get_integer(2)};
    }
  });
  return range;
}

void apply_retention(Store& store, const PartitionState& partition, Time now, const std::stop_token& stop) {
  do {
    const ChunkRange expired = find_older_chunks(store, partition, 0, now - *partition.retention, step_bytes);
    if (expired.bytes == 0) return;
    store.write([&](Database& database) { advance_start_offset(database, partition.id, expired.end); });
  } while (core::sleep_for(step_delay, stop));
}

// A pass reads the whole partition, so it is due only when the dirty bytes reach the clean bytes, or after a deadline.
bool is_compaction_due(Store& store, const PartitionState& partition, Time now) {
  const std::int64_t min_dirty_bytes = std::max<std::int64_t>(partition.clean_bytes, 64 * 1024);
  return (partition.tombstone_at &&
          *partition.tombstone_at < to_millis(now - tombstone_retention - compaction_deadline)) ||
         find_older_chunks(store, partition, partition.clean_offset, now - compaction_deadline, 1).bytes > 0 ||
         find_older_chunks(store, partition, partition.clean_offset, now - compaction_lag, min_dirty_bytes).bytes >=
             min_dirty_bytes;
}

/// One pass, as in Kafka: it indexes the keys of the dirty records, then deletes the records that those supersede.
class Compaction {
 public:
  Compaction(Store& store, const PartitionState& partition, Time now)
      : store_(store), partition_(partition), now_(now), end_(partition.clean_offset) {}

  void run(const std::stop_token& stop) {
    index_dirty_records();
    for (Offset from = 0; from < end_;) {
      if (stop.stop_requested()) return;
      // Filtered under the write lock: a chunk from an older snapshot could restore records that another process
      // deleted.
      store_.write([&](Database& database) {
        std::vector<FilteredChunk> changed;
        from = filter_chunks(database, from, changed);
        write_chunks(database, changed);
      });
      core::sleep_for(step_delay, stop);
    }
    store_.write([&](Database& database) {
      database.execute("UPDATE partitions SET clean_offset = ?, clean_bytes = ?, tombstone_at = ? WHERE id = ?", end_,
                       kept_bytes_, tombstone_at_, partition_.id);
    });
  }

 private:
  /// A key's 128-bit hash and an offset.
  using KeyOffset = std::tuple<std::uint64_t, std::uint64_t, Offset>;

  struct FilteredChunk {
    Chunk chunk;
    std::int64_t appended_at = 0;
  };

  [[nodiscard]] KeyOffset make_key_offset(const RecordView& record) const {
    const std::string_view key = record.key.value_or("");
    const XXH128_hash_t hash = XXH3_128bits_withSeed(key.data(), key.size(), seed_);
    return {hash.high64, hash.low64, record.offset};
  }

  void index_dirty_records() {
    constexpr std::size_t max_indexed_records = 1'000'000;
    store_.read([&](Database& database) {
      for_each_chunk(database, partition_, end_, [&](Offset end, std::int64_t appended_at, std::string_view bytes) {
        if (appended_at >= to_millis(now_ - compaction_lag)) return false;
        for (const RecordView& record : view_.decode(bytes)) index_.push_back(make_key_offset(record));
        end_ = end;
        return index_.size() < max_indexed_records;
      });
    });
    std::ranges::sort(index_);
  }

  [[nodiscard]] bool is_superseded(const RecordView& record) const {
    const KeyOffset key_offset = make_key_offset(record);
    const auto successor = std::ranges::upper_bound(index_, key_offset);
    return successor != index_.end() && get<0>(*successor) == get<0>(key_offset) &&
           get<1>(*successor) == get<1>(key_offset);
  }

  // Oldest first, so a tombstone is never removed before the records that it deletes.
  Offset filter_chunks(Database& database, Offset from, std::vector<FilteredChunk>& changed) {
    Offset next_offset = end_;
    std::size_t scanned_bytes = 0;
    for_each_chunk(database, partition_, from, [&](Offset end, std::int64_t appended_at, std::string_view bytes) {
      if (end > end_) return false;
      FilteredChunk kept = filter_chunk(end, appended_at, bytes);
      kept_bytes_ += static_cast<std::int64_t>(kept.chunk.bytes.size());
      if (kept.chunk.bytes.size() < bytes.size() || kept.appended_at != appended_at) changed.push_back(std::move(kept));
      scanned_bytes += bytes.size();
      if (scanned_bytes >= step_bytes) next_offset = end;
      return scanned_bytes < step_bytes;
    });
    return next_offset;
  }

  // A tombstone's retention starts at its first compaction: until then a scan may have read the deleted value. The
  // chunk's `appended_at` is moved to that time.
  FilteredChunk filter_chunk(Offset end, std::int64_t appended_at, std::string_view bytes) {
    const std::int64_t cleaned_at =
        end > partition_.clean_offset ? std::max(appended_at, to_millis(now_)) : appended_at;
    FilteredChunk kept{.appended_at = appended_at};
    for (const RecordView& record : view_.decode(bytes)) {
      if (is_superseded(record) || (!record.value && cleaned_at < to_millis(now_ - tombstone_retention))) continue;
      kept.chunk.add(record);
      if (record.value) continue;
      kept.appended_at = cleaned_at;
      tombstone_at_ = std::min(tombstone_at_.value_or(cleaned_at), cleaned_at);
    }
    kept.chunk.end = end;
    return kept;
  }

  void write_chunks(Database& database, const std::vector<FilteredChunk>& changed) const {
    for (const auto& [chunk, appended_at] : changed) {
      if (chunk.count == 0) {
        database.execute("DELETE FROM chunks WHERE partition = ? AND end_offset = ?", partition_.id, chunk.end);
      } else {
        database.execute("UPDATE chunks SET records = ?, appended_at = ? WHERE partition = ? AND end_offset = ?",
                         core::sqlite::Blob{chunk.bytes}, appended_at, partition_.id, chunk.end);
      }
    }
  }

  Store& store_;
  PartitionState partition_;
  Time now_;
  Offset end_;
  std::uint64_t seed_ = core::generate_seed();
  std::vector<KeyOffset> index_;
  ChunkView view_;
  std::int64_t kept_bytes_ = 0;
  std::optional<std::int64_t> tombstone_at_;
};

}  // namespace

void clean_partitions(Store& store, Time now, const std::stop_token& stop) {
  bool compacted = false;
  for (const PartitionState& partition : list_partitions(store)) {
    if (stop.stop_requested()) return;
    if (partition.retention) apply_retention(store, partition, now, stop);
    if (!partition.compacted || !is_compaction_due(store, partition, now)) continue;
    Compaction{store, partition, now}.run(stop);
    compacted = true;
  }
  constexpr int max_attempts = 100;
  for (int attempt = 0; compacted && attempt < max_attempts && !store.try_truncate_wal(); ++attempt) {
    if (!core::sleep_for(step_delay, stop)) return;
  }
  if (compacted) store.scrub_once(stop);
}

}  // namespace layby::broker::embedded
