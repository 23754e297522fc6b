#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "core/sqlite.hpp"
#include "layby/ledger.hpp"
#include "ledger/chunks.hpp"
#include "ops/readers/timed_mutex.hpp"

namespace layby::ops {

/// Selects archived records. Every field that is set must match.
struct ArchiveFilter {
  std::vector<SubscriptionId> subscriptions{};
  std::optional<std::string> topic{};
  std::optional<std::string> key{};
  /// The 20 digits of the entry that held them.
  std::optional<std::string> entry{};
  /// "skipped" or "replaced".
  std::optional<std::string> cause{};
  std::optional<std::string> by{};
  std::optional<Time> since{};
  std::optional<Time> until{};
  /// Another id of `entry`.
  std::optional<std::string> entry_alias{};
  /// `key` also matches the key whose printed form it is.
  bool accepts_key_text = false;
};

/// The location of an archived record. It is the same on every replica, and so also serves as a page cursor.
struct ArchiveLocation {
  Time at{};
  /// "service/name"
  std::string subscription{};
  broker::Bounds offsets{};
  /// The name in the keys of its chunks.
  std::string name{};
  std::uint64_t size = 0;
};

/// Finds and reads archived records. It indexes an archive on first use, in a temporary file that holds no payload,
/// reason or key. Thread-safe. Every method throws BrokerError.
class ArchiveReader {
 public:
  enum class Order { latest_first, as_archived };

  explicit ArchiveReader(broker::Backend& backend);

  /// Indexes the archive up to its current end, and returns that offset. None on timeout: call it again.
  std::optional<Offset> update_index(const SubscriptionId& subscription, const std::stop_token& stop);

  /// These two read only the index.
  std::vector<ArchiveLocation> find_locations(const ArchiveFilter& filter, Order order,
                                              const std::optional<ArchiveLocation>& after, std::int64_t limit);
  std::uint64_t count_records(const ArchiveFilter& filter);

  /// The JSON at each location, or an empty string for a record that has been erased.
  std::vector<std::string> read_records(std::span<const ArchiveLocation> locations, const std::stop_token& stop);

 private:
  struct IndexState {
    std::string topic{};
    std::string topic_id{};
    Offset next = 0;
    Time read_at{};
    ledger::ChunkAssembler joiner{};
    /// The first offset of each value that `joiner` has not completed.
    std::map<std::string, Offset> start_offsets{};
  };

  void index_record(const std::string& subscription, IndexState& state, const RecordView& record)
      LAYBY_REQUIRES(mutex_);
  [[nodiscard]] std::string compute_key_digest(std::string_view key) const;
  template <class RowVisitor, class... Parameters>
  void run_query(const ArchiveFilter& filter, std::string_view columns, std::string_view sql_suffix,
                 RowVisitor visit_row, const Parameters&... extra_parameters);

  broker::Backend& backend_;
  TimedMutex mutex_;
  core::sqlite::Database database_ LAYBY_GUARDED_BY(mutex_);
  const std::string salt_;
  std::map<std::string, IndexState> archives_ LAYBY_GUARDED_BY(mutex_);
  std::unique_ptr<broker::Reader> reader_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::ops
