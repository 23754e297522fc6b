#include "ops/readers/archive_reader.hpp"

#include <algorithm>
#include <format>

#include "broker/scan.hpp"
#include "broker/validation.hpp"
#include "core/ids.hpp"
#include "core/key_text.hpp"
#include "core/millis.hpp"
#include "ledger/archived.hpp"
#include "ledger/formats.hpp"
#include "ledger/topics.hpp"
#include "ops/readers/indexing.hpp"

namespace layby::ops {
namespace {

using namespace std::chrono_literals;
using core::to_millis;
using core::sqlite::Blob;
using core::sqlite::Rows;

}  // namespace

ArchiveReader::ArchiveReader(broker::Backend& backend)
    : backend_(backend), database_(""), salt_(core::generate_uuid()) {
  database_.execute_script(
      "PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16384;"
      "CREATE TABLE archive (at INTEGER, sub TEXT, first INTEGER, last INTEGER, name TEXT, size INTEGER, topic TEXT, "
      "key BLOB, entry TEXT, cause TEXT, who TEXT, shortened_key BLOB, PRIMARY KEY (sub, first)) WITHOUT ROWID;"
      "CREATE UNIQUE INDEX by_name ON archive (name, sub);"
      "CREATE INDEX by_key ON archive (key);"
      "CREATE INDEX by_shortened_key ON archive (shortened_key) WHERE shortened_key NOTNULL;"
      "CREATE INDEX by_time ON archive (at)");
}

std::optional<Offset> ArchiveReader::update_index(const SubscriptionId& subscription, const std::stop_token& stop) {
  const broker::TopicPartition partition{ledger::Topics{backend_.get_names(), subscription}.archive(), 0};
  const auto topic = backend_.find_topic(partition.topic);
  const TimedLock lock{mutex_, reader_timeout};
  if (!lock.owns_lock()) return std::nullopt;
  const std::string name = subscription.text();
  const Time now = SystemClock{}.now();
  // After half the tombstone retention without a read, the index may have missed an erasure.
  const auto existing = archives_.find(name);
  if (existing != archives_.end() && (!topic || existing->second.topic_id != topic->id ||
                                      now - existing->second.read_at > broker::tombstone_retention / 2)) {
    database_.execute("DELETE FROM archive WHERE sub = ?", name);
    archives_.erase(existing);
  }
  if (!topic) return 0;

  IndexState& state = archives_.try_emplace(name, IndexState{partition.topic, topic->id}).first->second;
  state.read_at = now;
  if (!reader_) reader_ = backend_.create_reader({.poll_timeout = 10ms});
  // The high watermark, since one shard's open transaction hides what another has committed.
  const broker::Bounds range = backend_.get_bounds(partition, broker::Isolation::uncommitted);
  const auto index_next = [&](const RecordView& record) LAYBY_REQUIRES(mutex_) { index_record(name, state, record); };
  const bool is_complete = index_range(*reader_, partition, range, state.next, database_, index_next, stop);
  return is_complete ? std::optional{state.next} : std::nullopt;
}

void ArchiveReader::index_record(const std::string& subscription, IndexState& state, const RecordView& record) {
  const auto key = ledger::try_parse_chunk_key(record);
  if (!key) return;
  if (!record.value) {
    database_.execute("DELETE FROM archive WHERE (name, sub) = (?, ?)", key->name, subscription);
    return;
  }
  const std::string name{key->name};
  if (key->index == 0) state.start_offsets[name] = record.offset;
  const auto value = state.joiner.add_chunk(*key, *record.value);
  if (!value) return;
  const Offset first = state.start_offsets.extract(name).mapped();
  const ledger::ArchivedRecordHeader archived = ledger::decode_archived(*value, state.topic, first);
  const std::string digest = archived.key ? compute_key_digest(ledger::make_entry_key(*archived.key)) : "";
  const auto shortened = archived.key ? core::get_shortened_key(ledger::make_entry_key(*archived.key)) : std::nullopt;
  const std::string shortened_digest = shortened ? compute_key_digest(*shortened) : "";
  database_.execute("REPLACE INTO archive VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", to_millis(archived.at),
                    subscription, first, record.offset, name, std::ssize(*value), archived.topic, Blob{digest},
                    archived.entry_id, archived.cause, archived.by,
                    shortened ? std::optional{Blob{shortened_digest}} : std::nullopt);
}

std::string ArchiveReader::compute_key_digest(std::string_view key) const {
  return core::compute_sha256(salt_ + std::string{key}).substr(0, 16);
}

// The filter's parameters are ?1 to ?12. A long key may be given whole, or as entries show it.
template <class RowVisitor, class... Parameters>
void ArchiveReader::run_query(const ArchiveFilter& filter, std::string_view columns, std::string_view sql_suffix,
                              RowVisitor visit_row, const Parameters&... extra_parameters) {
  std::string names = ",";
  for (const SubscriptionId& id : filter.subscriptions) names += id.text() + ",";
  const std::string whole_digest = filter.key ? compute_key_digest(*filter.key) : "";
  const std::string shortened = filter.key ? compute_key_digest(ledger::make_entry_key(*filter.key)) : "";
  const bool has_key_text = filter.key && filter.accepts_key_text;
  const auto parsed_key = has_key_text ? core::parse_key(*filter.key) : std::nullopt;
  const std::string parsed = parsed_key ? compute_key_digest(*parsed_key) : whole_digest;
  const std::string sql = std::format(
      "SELECT {} FROM archive {} instr(?1, ',' || sub || ',') AND (?4 ISNULL OR topic = ?4) "
      "AND (?5 ISNULL OR entry IN (?5, ?10)) AND (?6 ISNULL OR cause = ?6) AND (?7 ISNULL OR who = ?7) "
      "AND +at >= ?8 AND +at < ?9 AND ?12 IS ?12 {}",
      columns,
      filter.key
          ? "INDEXED BY by_key WHERE key IN (?2, ?3, ?11, (SELECT key FROM archive WHERE shortened_key = ?12)) AND"
          : "WHERE",
      sql_suffix);
  const TimedLock lock{mutex_};
  for (Rows rows =
           database_.query(sql, names, Blob{whole_digest}, Blob{shortened}, filter.topic, filter.entry, filter.cause,
                           filter.by, to_millis(filter.since.value_or(Time::min())),
                           to_millis(filter.until.value_or(Time::max())), filter.entry_alias, Blob{parsed},
                           has_key_text ? std::optional{Blob{whole_digest}} : std::nullopt, extra_parameters...);
       rows.step();) {
    visit_row(rows);
  }
}

std::vector<ArchiveLocation> ArchiveReader::find_locations(const ArchiveFilter& filter, Order order,
                                                           const std::optional<ArchiveLocation>& after,
                                                           std::int64_t limit) {
  const bool latest_first = order == Order::latest_first;
  const ArchiveLocation cursor = after.value_or(ArchiveLocation{.at = Time::max()});
  std::vector<ArchiveLocation> locations;
  const auto append_location = [&](const Rows& row) {
    locations.push_back({.at = Time{Duration{row.get_integer(0)}},
                         .subscription = std::string{row.get_bytes(1)},
                         .offsets = {row.get_integer(2), row.get_integer(3) + 1},
                         .name = std::string{row.get_bytes(4)},
                         .size = static_cast<std::uint64_t>(row.get_integer(5))});
  };
  run_query(filter, "at, sub, first, last, name, size",
            latest_first ? "AND (at, sub, first) < (?13, ?14, ?15) ORDER BY at DESC, sub DESC, first DESC LIMIT ?16"
                         : "AND (sub, first) > (?14, ?15) ORDER BY sub, first LIMIT ?16",
            append_location, to_millis(cursor.at), cursor.subscription, cursor.offsets.start, limit);
  return locations;
}

std::uint64_t ArchiveReader::count_records(const ArchiveFilter& filter) {
  std::uint64_t total = 0;
  run_query(filter, "count(*)", "", [&](const Rows& row) { total = static_cast<std::uint64_t>(row.get_integer(0)); });
  return total;
}

std::vector<std::string> ArchiveReader::read_records(std::span<const ArchiveLocation> locations,
                                                     const std::stop_token& stop) {
  struct ReadPlan {
    std::vector<broker::Bounds> ranges;
    std::map<std::string_view, std::size_t> names;
  };
  std::map<std::string, ReadPlan> archives;
  for (std::size_t index = 0; index < locations.size(); ++index) {
    ReadPlan& plan = archives[locations[index].subscription];
    plan.ranges.push_back(locations[index].offsets);
    plan.names[locations[index].name] = index;
  }

  std::vector<std::string> values(locations.size());
  const TimedLock lock{mutex_};
  for (auto& archive : archives) {
    const auto state = archives_.find(archive.first);
    if (state == archives_.end()) continue;
    ReadPlan& plan = archive.second;
    ledger::ChunkAssembler joiner;
    const auto collect_chunk = [&](const RecordView& record) {
      const auto key = record.value ? ledger::try_parse_chunk_key(record) : std::nullopt;
      const auto target = key ? plan.names.find(key->name) : plan.names.end();
      if (target == plan.names.end()) return true;
      if (auto value = joiner.add_chunk(*key, *record.value)) values[target->second] = std::move(*value);
      return true;
    };
    std::ranges::sort(plan.ranges, {}, &broker::Bounds::start);
    for (const broker::Bounds& range : broker::coalesce_ranges(plan.ranges)) {
      if (!broker::scan(*reader_, {state->second.topic, 0}, range, collect_chunk, stop))
        throw BrokerError("ops is stopping");
    }
  }
  return values;
}

}  // namespace layby::ops
