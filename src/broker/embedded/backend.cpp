#include "broker/backend.hpp"

#include <format>
#include <limits>
#include <thread>
#include <utility>

#include <sqlite3.h>

#include "broker/embedded/chunk.hpp"
#include "broker/embedded/cleaner.hpp"
#include "broker/embedded/log.hpp"
#include "broker/embedded/reader.hpp"
#include "broker/topic_catalog.hpp"
#include "broker/validation.hpp"
#include "core/auto_reset_event.hpp"
#include "core/ids.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"
#include "core/text.hpp"
#include "layby/broker.hpp"

namespace layby::broker::embedded {
namespace {

using namespace std::chrono_literals;

constexpr Duration default_retention = 7 * 24h;
constexpr Duration cleaning_interval = 10s;

std::optional<Epoch> find_epoch(Database& database, const std::string& role) {
  check_id("role", role);
  auto row = database.query("SELECT producer_id, epoch FROM roles WHERE name = ?", role);
  if (!row.step()) return std::nullopt;
  return Epoch{.producer_id = row.get_integer(0), .producer_epoch = static_cast<std::int16_t>(row.get_integer(1))};
}

/// A file holds one installation. A process with other names would start with empty state, or fence the others.
void check_same_names(Database& database, const Names& names) {
  if (!database.query("SELECT 1 FROM sqlite_schema WHERE name = 'names'").step()) return;
  auto row = database.query("SELECT prefix, coordination_topic FROM names");
  if (!row.step() || (row.get_bytes(0) == names.prefix && row.get_bytes(1) == names.coordination_topic)) return;
  throw ConfigError(core::escape_control_chars(
      std::format("this data file is used with prefix={} and coordination_topic={}: use those names, or another file",
                  row.get_bytes(0), row.get_bytes(1))));
}

void store_names(Database& database, const Names& names) {
  check_same_names(database, names);
  database.execute_script(
      "CREATE TABLE IF NOT EXISTS names (prefix TEXT PRIMARY KEY, coordination_topic TEXT NOT NULL) STRICT");
  database.execute("INSERT OR IGNORE INTO names VALUES (?, ?)", names.prefix, names.coordination_topic);
}

class EmbeddedWriter final : public FailStopWriter {
 public:
  EmbeddedWriter(Store& store, std::string role, const Names& names) : store_(store), role_(std::move(role)) {
    store_.write([&](Database& database) {
      store_names(database, names);
      // As in Kafka, a role whose epochs are exhausted gets a new producer id.
      database.execute("DELETE FROM roles WHERE name = ? AND epoch >= ?", role_,
                       std::numeric_limits<std::int16_t>::max() - 1);
      database.execute("INSERT INTO roles (name, epoch) VALUES (?, 0) ON CONFLICT DO UPDATE SET epoch = epoch + 1",
                       role_);
      epoch_ = *find_epoch(database, role_);
    });
  }

  [[nodiscard]] Epoch get_epoch() const override { return epoch_; }

 private:
  std::vector<Offset> commit_transaction(std::span<const Record> records) override {
    std::vector<Offset> offsets;
    store_.write([&](Database& database) {
      if (find_epoch(database, role_) != epoch_) {
        throw FencedError(std::format("the role {} has a newer writer", core::escape_control_chars(role_)));
      }
      offsets = append_records(database, records, SystemClock{}.now());
    });
    return offsets;
  }

  Store& store_;
  std::string role_;
  Epoch epoch_;
};

class EmbeddedDryRunWriter final : public DryRunWriter {
 public:
  explicit EmbeddedDryRunWriter(Store& store) : store_(store) {}

  std::optional<std::string> find_rejection_reason(std::span<const Record> records) override try {
    store_.write([&](Database& database) {
      database.execute_script("SAVEPOINT dry_run");
      append_records(database, records, SystemClock{}.now());
      database.execute_script("ROLLBACK TO dry_run");
    });
    return std::nullopt;
  } catch (const RefusedError& error) {
    return error.what();
  }

 private:
  Store& store_;
};

class EmbeddedBackend final : public Backend, public TopicCatalog {
 public:
  EmbeddedBackend(const std::filesystem::path& file, LogSink log, const Names& names)
      : Backend(names),
        store_(file),
        log_(std::move(log)),
        cleaner_([this](const std::stop_token& stop) { run_cleaner(stop); }) {
    store_.read([&](Database& database) { check_same_names(database, names); });
  }

  [[nodiscard]] std::string get_address() const override { return store_.get_path().string(); }

  bool create_topic(const TopicSpec& spec) override {
    check_topic_spec(spec);
    const Duration retention = spec.retention.value_or(spec.compacted ? unlimited_retention : default_retention);
    bool created = false;
    store_.write([&](Database& database) {
      if (find_topic_row(database, spec.name)) return;
      database.execute("INSERT INTO topics VALUES (?, ?, ?, ?, ?)", spec.name, core::generate_uuid(),
                       spec.partition_count, spec.compacted ? 1 : 0,
                       retention == unlimited_retention ? std::nullopt : std::optional{retention.count()});
      for (int number = 0; number < spec.partition_count; ++number) {
        database.execute("INSERT INTO partitions (topic, number) VALUES (?, ?)", spec.name, number);
      }
      created = true;
    });
    return created;
  }

  void delete_topic(const std::string& name) override {
    check_topic_name(name);
    store_.write([&](Database& database) { database.execute("DELETE FROM topics WHERE name = ?", name); });
  }

  std::optional<TopicInfo> find_topic(const std::string& name) override {
    const auto row = run_query([&](Database& database) { return find_topic_row(database, name); });
    return row ? std::optional{row->info} : std::nullopt;
  }

  std::vector<std::string> list_topics() override {
    return run_query([](Database& database) {
      std::vector<std::string> names;
      for (auto rows = database.query("SELECT name FROM topics"); rows.step();) names.emplace_back(rows.get_bytes(0));
      return names;
    });
  }

  TopicSettings get_topic_settings(const std::string& name) override {
    return run_query([&](Database& database) { return get_topic_row(database, name).settings; });
  }

  Bounds get_bounds(const TopicPartition& partition, Isolation /*isolation*/) override {
    return run_query([&](Database& database) { return get_partition_row(database, partition).bounds; });
  }

  Offset find_offset_at_time(const TopicPartition& partition, Time time) override {
    return run_query([&](Database& database) {
      const PartitionRow row = get_partition_row(database, partition);
      auto chunks =
          database.query("SELECT records FROM chunks WHERE partition = ? AND max_timestamp >= ? ORDER BY end_offset",
                         row.id, time.time_since_epoch().count());
      for (ChunkView view; chunks.step();) {
        for (const RecordView& record : view.decode(chunks.get_bytes(0), row.bounds.start)) {
          if (record.timestamp >= time) return record.offset;
        }
      }
      return row.bounds.end;
    });
  }

  void delete_records_below(const TopicPartition& partition, Offset offset) override {
    store_.write([&](Database& database) {
      const TopicSettings settings = get_topic_row(database, partition.topic).settings;
      if (settings.compacted && !settings.expires) {
        throw RefusedError(std::format("the topic {} is only compacted, so it cannot be trimmed", partition.topic));
      }
      const PartitionRow row = get_partition_row(database, partition);
      if (offset < 0 || offset > row.bounds.end) {
        throw OutOfRangeError(std::format("cannot trim {} [{}] to offset {}: it ends at {}", partition.topic,
                                          partition.partition, offset, row.bounds.end));
      }
      advance_start_offset(database, row.id, offset);
    });
  }

  std::unique_ptr<Reader> create_reader(const ReaderOptions& /*options*/) override {
    const core::Lock lock{watcher_mutex_};
    if (!watcher_) watcher_.emplace(store_);
    return make_reader(store_, *watcher_);
  }

  std::vector<Offset> append(std::span<const Record> records) override {
    std::vector<Offset> offsets;
    store_.write([&](Database& database) { offsets = append_records(database, records, SystemClock{}.now()); });
    return offsets;
  }

  std::unique_ptr<FencedWriter> acquire_epoch(const std::string& role, const AcquireEpochOptions& options) override {
    if (options.stop.stop_requested()) throw BrokerError("stopped before acquiring the role");
    return std::make_unique<EmbeddedWriter>(store_, role, get_names());
  }

  std::optional<Epoch> find_current_epoch(const std::string& role) override {
    return run_query([&](Database& database) { return find_epoch(database, role); });
  }

  std::unique_ptr<DryRunWriter> create_dry_run_writer(const std::string& /*role*/) override {
    return std::make_unique<EmbeddedDryRunWriter>(store_);
  }

  GroupOffsets get_group_offsets(const std::string& group, std::span<const TopicPartition> partitions) override {
    check_id("group", group);
    return run_query([&](Database& database) {
      GroupOffsets offsets;
      for (const TopicPartition& partition : partitions) {
        auto row = database.query(
            "SELECT next_offset, writer FROM group_offsets JOIN partitions ON id = partition"
            " WHERE name = ? AND topic = ? AND number = ?",
            group, partition.topic, partition.partition);
        if (row.step()) offsets[partition] = {row.get_integer(0), std::string{row.get_bytes(1)}};
      }
      return offsets;
    });
  }

  void commit_group_offsets(const std::string& group, const std::map<TopicPartition, Offset>& offsets,
                            const std::string& writer) override {
    check_id("group", group);
    store_.write([&](Database& database) {
      for (const auto& [partition, offset] : offsets) {
        database.execute("INSERT OR REPLACE INTO group_offsets VALUES (?, ?, ?, ?)",
                         get_partition_row(database, partition).id, group, offset, writer);
      }
    });
  }

  // This broker has no group membership.
  int get_group_member_count(const std::string& /*group*/) override { return 0; }

 private:
  template <class Query>
  std::invoke_result_t<Query, Database&> run_query(const Query& query) {
    std::invoke_result_t<Query, Database&> result{};
    store_.read([&](Database& database) { result = query(database); });
    return result;
  }

  void run_cleaner(const std::stop_token& stop) {
    for (bool is_failing = false; core::sleep_for(cleaning_interval, stop);) {
      try {
        clean_partitions(store_, SystemClock{}.now(), stop);
        is_failing = false;
      } catch (const Error& error) {
        if (!std::exchange(is_failing, true))
          log_.warning("retention or compaction failed, and will be retried: {}", error.what());
      }
    }
  }

  Store store_;
  core::Logger log_;
  core::Mutex watcher_mutex_;
  std::optional<Watcher> watcher_ LAYBY_GUARDED_BY(watcher_mutex_);
  std::jthread cleaner_;
};

}  // namespace
}  // namespace layby::broker::embedded

layby::Broker layby::embedded(const std::filesystem::path& file, LogSink log, const Names& names) {
  broker::check_names(names);
  // The library loaded at run time can be older than the one that the build required.
  constexpr int min_sqlite_version = 3'051'003;
  if (sqlite3_libversion_number() < min_sqlite_version) {
    throw ConfigError(std::format("SQLite {} can corrupt a file that processes share; install 3.51.3 or later",
                                  sqlite3_libversion()));
  }
  return Broker{std::make_shared<broker::embedded::EmbeddedBackend>(file, std::move(log), names)};
}
