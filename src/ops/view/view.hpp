#pragma once

#include <condition_variable>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "ops/model/state_reader.hpp"
#include "ops/view/action_table.hpp"
#include "ops/view/entry_table.hpp"
#include "ops/view/erasure_index.hpp"
#include "ops/view/expiry_scanner.hpp"
#include "ops/view/job_table.hpp"
#include "ops/view/log_record.hpp"
#include "ops/view/series_table.hpp"
#include "ops/view/shard_table.hpp"
#include "ops/view/split_key_table.hpp"

namespace layby::ops {

/// The state that the ops log describes. It owns the database and its tables, and routes each log record to its table.
/// Thread-safe. Lock order: the database's mutex, then the shard table's. Every method of the view and of its tables
/// throws core::sqlite::Failure if the disk is full.
class View final : public StateReader {
 public:
  /// Atomically applies `records`, and sets the position to `next`.
  void apply_records(std::span<const LogRecord> records, Offset next);

  /// All log records below this offset are applied.
  [[nodiscard]] Offset get_position() const;
  /// The position after the last record that changed anything but the cursor.
  [[nodiscard]] Offset get_change_position() const;
  /// Waits until the view is at `position` or later. Returns false on timeout or if a stop was requested.
  bool wait_for_position(Offset position, Duration timeout, const std::stop_token& stop) const;
  [[nodiscard]] Cursor get_cursor() const;
  [[nodiscard]] AlertState get_alert_state() const;

  [[nodiscard]] const EntryTable& get_entry_table() const { return entries_; }
  [[nodiscard]] const SplitKeyTable& get_split_key_table() const { return split_keys_; }
  [[nodiscard]] const ActionTable& get_action_table() const { return actions_; }
  [[nodiscard]] const ErasureIndex& get_erasure_index() const { return erasures_; }
  [[nodiscard]] const ShardTable& get_shard_table() const { return shards_; }
  [[nodiscard]] const JobTable& get_job_table() const { return jobs_; }
  [[nodiscard]] const SeriesTable& get_series_table() const { return series_; }
  [[nodiscard]] const ExpiryScanner& get_expiry_scanner() const { return expiry_scanner_; }

  // The lookups on which the leader bases its decisions.
  [[nodiscard]] std::optional<Entry> find_entry(const std::string& id) const override {
    return entries_.find_entry(id);
  }
  [[nodiscard]] std::optional<ActionRecord> find_action(const std::string& id) const override {
    return actions_.find_action(id);
  }
  [[nodiscard]] std::vector<Shard> get_active_shards(const SubscriptionId& subscription) const override {
    return shards_.list_shards(subscription);
  }
  [[nodiscard]] std::vector<Shard> get_retired_shards(const SubscriptionId& subscription) const override {
    return shards_.list_retired_shards(subscription);
  }
  [[nodiscard]] std::optional<Job> find_job(const std::string& id) const override { return jobs_.find_job(id); }
  [[nodiscard]] std::vector<std::string> read_job_set(const std::string& job, std::uint64_t from,
                                                      std::uint64_t count) const override {
    return jobs_.list_entry_ids(job, from, count);
  }
  [[nodiscard]] Bucket load_bucket(Bucket bucket) const override { return series_.load_counts(std::move(bucket)); }

 private:
  void apply_change(const Change& change) LAYBY_REQUIRES(database_.mutex);
  void apply_tombstone(std::string_view key) LAYBY_REQUIRES(database_.mutex);

  mutable ViewDatabase database_;
  EntryTable entries_{database_};
  SplitKeyTable split_keys_{database_};
  ActionTable actions_{database_};
  ErasureIndex erasures_{database_};
  ShardTable shards_;
  JobTable jobs_{database_};
  SeriesTable series_{database_};
  ExpiryScanner expiry_scanner_{database_};

  mutable std::condition_variable_any position_advanced_;
  Cursor cursor_ LAYBY_GUARDED_BY(database_.mutex);
  AlertState alert_state_ LAYBY_GUARDED_BY(database_.mutex);
  Offset position_ LAYBY_GUARDED_BY(database_.mutex) = 0;
  Offset change_position_ LAYBY_GUARDED_BY(database_.mutex) = 0;
};

}  // namespace layby::ops
