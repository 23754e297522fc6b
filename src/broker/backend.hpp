#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "layby/clock.hpp"
#include "layby/error.hpp"
#include "layby/names.hpp"
#include "layby/record.hpp"

/// The storage interface. Every call has a timeout, and throws BrokerError or a subclass on failure.
namespace layby::broker {

struct TopicPartition {
  std::string topic;
  Partition partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
};

inline constexpr Duration unlimited_retention = Duration::max();

/// Every topic that layby creates accepts records of this size, counting key, value and headers.
inline constexpr std::size_t safe_record_bytes = 1'000'000;

struct TopicSpec {
  std::string name;
  int partition_count = 1;
  /// Keeps the latest record of each key, with small segments and a compaction deadline.
  bool compacted = false;
  /// The age at which records are deleted. None means `unlimited_retention` if compacted, else the broker's default.
  std::optional<Duration> retention;
};

struct TopicInfo {
  /// Differs from that of an earlier topic of the same name. Letters, digits, '-' and '_'.
  std::string id;
  int partition_count = 0;
};

struct TopicSettings {
  bool compacted = false;
  /// Whether age or size ever removes a record that compaction would keep.
  bool expires = false;
  std::size_t max_record_bytes = 0;
  /// How far a record's timestamp may be after, and before, the broker's clock. None means no limit.
  std::optional<Duration> max_timestamp_lead{};
  std::optional<Duration> max_timestamp_age{};
};

enum class Isolation { committed, uncommitted };

struct Bounds {
  Offset start = 0;
  Offset end = 0;
};

using PartitionBounds = std::map<Partition, Bounds>;

/// Returns `first`, `first + step` and so on, below `count`.
std::vector<Partition> make_partition_numbers(int count, Partition first = 0, int step = 1);

/// Consecutive records of one partition. Their bytes live as long as the batch, which may outlive its reader.
struct Batch {
  virtual ~Batch() = default;

  /// Empty when only the position moved, past markers, aborted or compacted records.
  std::vector<RecordView> records;
  /// Every visible record below this offset has been returned.
  Offset next_offset = 0;
};

/// The requested offset is below the partition's start or above its end.
class OutOfRangeError : public RefusedError {
 public:
  using RefusedError::RefusedError;
};

/// A read position in one partition. Not thread-safe. Its prefetch is bounded, so a cursor that is not polled blocks no
/// other. It reconnects after an outage.
class Cursor {
 public:
  virtual ~Cursor() = default;

  /// Returns the next batch, or null if none is available. It does not wait for records. `Batch::next` reaches the
  /// partition's end even if the last offsets have no record. Throws OutOfRangeError or RefusedError.
  virtual std::shared_ptr<const Batch> poll() = 0;
};

struct ReaderOptions {
  Isolation isolation = Isolation::committed;
  /// The long-poll timeout, and so the maximum delay of a new cursor's first fetch. A shorter one uses more CPU.
  Duration poll_timeout{100};
  /// New cursors fetch existing records without waiting for idle cursors' long polls. It needs a second connection.
  bool eager = false;
  /// The expected number of open cursors. A higher number reduces the prefetch of each.
  int cursor_count = 1;
};

/// A connection that cursors share. Thread-safe. It must outlive its cursors.
class Reader {
 public:
  virtual ~Reader() = default;

  /// A reader has at most one open cursor per partition. `on_ready` is called from another thread when `poll` may
  /// return a batch after it returned null, and never after the cursor is destroyed. It must not acquire a lock that is
  /// held around a broker call. Call `get_bounds` first: on Kafka, a cursor reports no error if Describe is denied.
  virtual std::unique_ptr<Cursor> open(const TopicPartition& partition, Offset from,
                                       std::function<void()> on_ready) = 0;
};

/// The broker's producer id and epoch for a role.
struct Epoch {
  std::int64_t producer_id = -1;
  std::int16_t producer_epoch = -1;
  /// Set by Kafka's `find_current_epoch` if the role's transaction is open or committed, and not absent or aborted.
  bool in_use = false;

  bool operator==(const Epoch& other) const {
    return producer_id == other.producer_id && producer_epoch == other.producer_epoch;
  }
};

struct AcquireEpochOptions {
  /// The broker aborts a transaction that stays open for longer. It also bounds each `commit`.
  Duration transaction_timeout{10'000};
  /// The timeout of `acquire_epoch`.
  Duration timeout{10'000};
  std::stop_token stop;
};

/// Writes transactions under one epoch of a role. Not thread-safe.
class FencedWriter {
 public:
  virtual ~FencedWriter() = default;

  [[nodiscard]] virtual Epoch get_epoch() const = 0;

  /// Stores `records` atomically, and returns their offsets. Requires at least one. After any failure, every later
  /// commit throws FencedError. Every exception except UnknownOutcomeError means that nothing was stored.
  virtual std::vector<Offset> commit(std::span<const Record> records) = 0;
};

/// Checks whether the broker accepts records, without committing them. Not thread-safe.
class DryRunWriter {
 public:
  virtual ~DryRunWriter() = default;

  /// Returns the broker's reason for rejecting `records`, or none if it accepts all. Throws BrokerError if the result
  /// is unknown. Requires that each record passes `check_record`.
  virtual std::optional<std::string> find_rejection_reason(std::span<const Record> records) = 0;
};

struct GroupOffset {
  Offset offset = 0;
  /// The name under which layby stored it. Empty if another client stored it.
  std::string writer{};

  bool operator==(const GroupOffset&) const = default;
};

using GroupOffsets = std::map<TopicPartition, GroupOffset>;

/// A broker implementation. Thread-safe. It must outlive the readers and writers that it creates.
class Backend {
 public:
  explicit Backend(Names get_names = {}) : names_(std::move(get_names)) {}
  virtual ~Backend() = default;

  [[nodiscard]] const Names& get_names() const { return names_; }

  /// The bootstrap servers or the file, for messages.
  [[nodiscard]] virtual std::string get_address() const = 0;

  /// Returns false if the topic exists. Either way it is ready for use on return.
  virtual bool create_topic(const TopicSpec& spec) = 0;
  /// Does nothing if there is no such topic.
  virtual void delete_topic(const std::string& name) = 0;
  /// Queries the broker, not a cache, and never creates the topic.
  virtual std::optional<TopicInfo> find_topic(const std::string& name) = 0;
  virtual TopicSettings get_topic_settings(const std::string& name) = 0;
  /// Corrects the settings under which the topic can lose an acknowledged write. Returns those that remain unsafe.
  virtual std::optional<std::string> ensure_durable(const std::string& /*topic*/) { return std::nullopt; }
  /// The delay that the broker has recently imposed on this client's requests; zero if it is not throttled.
  [[nodiscard]] virtual Duration get_throttle_time() const { return {}; }

  /// With `committed`, the end stops at the oldest open transaction; with `uncommitted` it is the high watermark.
  virtual Bounds get_bounds(const TopicPartition& partition, Isolation isolation) = 0;
  /// `get_bounds` for many partitions, at about the cost of one.
  virtual PartitionBounds get_partition_bounds(const std::string& topic, std::span<const Partition> partitions,
                                               Isolation isolation);
  /// The first offset with a timestamp at or after `time`, or else the end.
  virtual Offset find_offset_at_time(const TopicPartition& partition, Time time) = 0;
  /// Deletes the records below `offset`, as retention would.
  virtual void delete_records_below(const TopicPartition& partition, Offset offset) = 0;

  virtual std::unique_ptr<Reader> create_reader(const ReaderOptions& options) = 0;

  /// Appends outside any transaction, in order, and returns the offsets once all are durable. After a failure, some
  /// may be stored.
  virtual std::vector<Offset> append(std::span<const Record> records) = 0;

  /// Starts a new epoch of the role. On return, every earlier writer is fenced and its open transaction has ended.
  virtual std::unique_ptr<FencedWriter> acquire_epoch(const std::string& role, const AcquireEpochOptions& options) = 0;
  /// The role's current epoch, which may be another process's.
  virtual std::optional<Epoch> find_current_epoch(const std::string& role) = 0;
  /// No other writer may use `role`, since each dry run can start a new epoch of it.
  virtual std::unique_ptr<DryRunWriter> create_dry_run_writer(const std::string& role) = 0;

  /// Omits the partitions for which the group has no offset. Throws IntegrityError if layby stored one
  /// under another prefix, since that installation may hold records from before it.
  virtual GroupOffsets get_group_offsets(const std::string& group, std::span<const TopicPartition> partitions) = 0;
  /// Not fenced. Throws RefusedError while the group has members. `writer` must contain no space.
  virtual void commit_group_offsets(const std::string& group, const std::map<TopicPartition, Offset>& offsets,
                                    const std::string& writer) = 0;
  /// Commits offsets below which no record is held, so that an installation with any prefix may continue from them.
  virtual void commit_final_group_offsets(const std::string& group, const std::map<TopicPartition, Offset>& offsets,
                                          const std::string& writer) {
    commit_group_offsets(group, offsets, writer);
  }
  /// At least 1 if the group has members. Throws RefusedError if that cannot be determined with this login.
  virtual int get_group_member_count(const std::string& group) = 0;

 private:
  Names names_;
};

}  // namespace layby::broker
