#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layby/ledger.hpp"
#include "layby/names.hpp"
#include "ledger/partition_offset.hpp"

/// The values of the ledger topic. docs/formats.md describes the bytes.
namespace layby::ledger {

/// Numbers a shard's parkings and undelivered messages. A committed number is never reused.
enum class SequenceNumber : std::uint64_t {};

struct KnownTopic {
  std::string name;
  std::string id;
  int partition_count = 0;

  bool operator==(const KnownTopic&) const = default;
};

/// Written once, to every partition of the ledger.
struct Manifest {
  std::string uuid;
  int shard_count = 0;
  std::vector<KnownTopic> internal_topics;
  /// The source topics at the creation of the subscription. Checkpoints have the current ones.
  std::vector<KnownTopic> source_topics;
  /// The shards' terms are offsets of this topic.
  std::string coordination_topic{default_coordination_topic};

  bool operator==(const Manifest&) const = default;
};

/// The key's records from `first_offset` on are unfinished. A key finishes in order, so one offset covers them all.
struct PendingKeyOffset {
  Offset first_offset = 0;
  /// The key's `fingerprint`. None denotes the single keyless record at `first_offset`.
  std::optional<std::string> key;

  bool operator==(const PendingKeyOffset&) const = default;
};

/// The progress of a source partition: each record below `next_offset` is handled or held, except for `pending_keys`.
struct Position {
  std::string topic;
  Partition partition = 0;
  Offset next_offset = 0;
  std::vector<PendingKeyOffset> pending_keys;

  /// Where reading resumes.
  [[nodiscard]] Offset get_resume_offset() const;
  bool operator==(const Position&) const = default;
};

/// The record that a repeatedly crashing node was about to deliver in isolation.
struct CrashSuspect {
  std::string topic;
  Partition partition = 0;
  Offset offset = 0;
  /// The number of isolated calls so far.
  int call_count = 0;

  bool operator==(const CrashSuspect&) const = default;
};

/// The records of `partition` below `offset` were written before a Repartition.
struct PartitionBoundary {
  Partition partition = 0;
  Offset offset = 0;

  bool operator==(const PartitionBoundary&) const = default;
};

/// A growth of a topic whose Repartition was not complete yet.
struct LaterGrowth {
  int previous_partition_count = 0;
  /// Of the shard's own partitions.
  std::vector<PartitionBoundary> boundaries;

  bool operator==(const LaterGrowth&) const = default;
};

/// A shard's record of a source topic that gained partitions or was recreated, so that keys may have moved.
struct Repartition {
  std::string topic;
  std::string topic_id;
  int partition_count = 0;
  int previous_partition_count = 0;
  /// Of the latest change.
  Time detected_at;
  /// Of the shard's own partitions, at the earliest change that is not complete.
  std::vector<PartitionBoundary> boundaries;
  /// Indexed by shard: only an entry with a lower number can hold a moved key. Empty while keys may still move.
  std::vector<SequenceNumber> entry_limits;
  /// True once no other shard holds a moved key.
  bool complete = false;
  /// The high watermarks of the shard's own partitions at `detected_at`, which precede any later growth.
  std::vector<PartitionBoundary> detection_offsets;
  /// In chronological order.
  std::vector<LaterGrowth> later_growths;
  /// Indexed by partition: the high watermarks once every producer knew `partitions`. Empty until then.
  std::vector<Offset> final_offsets;

  bool operator==(const Repartition&) const = default;
};

/// Orders one key's records across partitions. The lowest rank is delivered first.
struct RecordRank {
  /// When the record was written, relative to a Repartition.
  enum class Period : std::uint8_t { previous_topic, before_change, undetermined, after_change };

  Period period = Period::previous_topic;
  Time timestamp;
  /// The partition count that the record's producer most likely used.
  int producer_partitions = 0;
  Partition partition = 0;
  Offset offset = 0;

  auto operator<=>(const RecordRank&) const = default;
};

struct Checkpoint {
  Stamp stamp;
  /// The source topics, as this shard first saw them.
  std::vector<KnownTopic> topics;
  std::vector<Position> positions;
  Offset next_command_offset = 0;
  SequenceNumber next_number{};
  bool paused = false;
  /// True if the owner finished its calls and released the shard.
  bool clean_shutdown = true;
  /// The number of unclean stops since an owner last advanced past its start position.
  int crash_count = 0;
  std::optional<CrashSuspect> suspect;
  /// The ids of the latest actions on the whole subscription, for deduplication.
  std::vector<std::string> recent_action_ids;

  // Extension fields.
  /// At most one for each topic.
  std::vector<Repartition> repartitions;
  /// Parallel to `positions`: the number of records that each position's pending keys have. Empty if there is none.
  std::vector<std::uint64_t> unfinished_counts;
  /// Source records that the client cannot parse and that an operator skipped, while a pending key can cause a reread.
  std::vector<PartitionOffset> skipped_records;

  bool operator==(const Checkpoint&) const = default;
};

/// How an operator removes records from an entry.
enum class RemovalKind : std::uint8_t { skipped, replaced, erased };

/// A skip, replacement or erasure of held records that has been accepted and is not yet applied.
struct PendingRemoval {
  std::string id;
  /// Records below this index are removed.
  std::uint64_t end_index = 0;
  std::string by;
  std::string note;
  RemovalKind kind = RemovalKind::skipped;

  bool operator==(const PendingRemoval&) const = default;
};

/// A parking's latest replacement. The corrected record has the original's slot, so `tag` distinguishes the copies.
struct Correction {
  /// The number of replacements. It is added to the indexes that operators see, so a replacement changes `head`.
  std::uint64_t count = 0;
  std::uint64_t index = 0;
  std::string tag;

  /// The tag of the current copy of the record at `record_index`.
  [[nodiscard]] std::string_view get_tag(std::uint64_t record_index) const {
    return record_index == index ? tag : std::string_view{};
  }
  bool operator==(const Correction&) const = default;
};

/// Locates the cause at the start of a stored reason.
struct CausePrefix {
  std::uint32_t size = 0;
  /// As in Cause.
  bool named = false;

  bool operator==(const CausePrefix&) const = default;
};

/// None without a `prefix`.
std::optional<Cause> extract_cause(std::string_view reason, const std::optional<CausePrefix>& prefix);

/// The indexes from `begin` up to, not including, `end`.
struct IndexRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  bool operator==(const IndexRange&) const = default;
};

struct Entry {
  Stamp stamp;
  std::string topic;
  std::optional<std::string> key;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  Status status = Status::scheduled;
  std::string first_reason;
  /// None while it equals `first_reason`.
  std::optional<std::string> latest_reason;
  Time failed_at;
  Time last_failed_at;
  std::optional<Time> next_retry_at;
  int retries = 0;
  /// The number of handler calls for the record at `head`.
  int call_count = 0;
  std::optional<RetrySpec> retry_spec;
  Partition partition = 0;
  Offset offset = 0;
  Outcome outcome = Outcome::resolved;
  /// The id of an operator's retry that is not yet answered.
  std::optional<std::string> pending_retry;
  std::optional<PendingRemoval> pending_removal;
  /// The ids of the latest accepted actions, for deduplication.
  std::vector<std::string> recent_action_ids;
  Correction correction;

  // Extension fields.
  /// Of `first_reason` and `latest_reason`. None if the writer did not separate the cause.
  std::optional<CausePrefix> first_cause;
  std::optional<CausePrefix> latest_cause;
  /// Set while `next_retry_at` is the end of a wait that the handler chose: when the schedule's next retry is due.
  std::optional<Time> scheduled_retry_at;
  /// The rank of the record at `head`, while it waits for an earlier record of its key in another shard.
  std::optional<RecordRank> waiting_rank;
  /// An import has appended a record that is older than one before it. Nothing is delivered until they are sorted.
  bool unsorted = false;
  /// Set during that sort: the original records. Their sorted copies follow them, and then they are deleted.
  std::optional<IndexRange> sort_range;

  [[nodiscard]] const std::string& reason() const { return latest_reason ? *latest_reason : first_reason; }
  [[nodiscard]] std::optional<Cause> get_cause() const {
    return extract_cause(reason(), latest_reason ? latest_cause : first_cause);
  }
  bool operator==(const Entry&) const = default;
};

/// An entry's first fields, which can be read without copying anything. The views point into the encoded entry.
struct EntryHeader {
  Stamp stamp;
  std::string_view topic;
  std::optional<std::string_view> key;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
};

inline constexpr std::size_t max_entry_key_bytes = 1024;

/// The key itself, or its prefix and SHA-256 if it is over `max_entry_key_bytes`, so that an entry stays small.
std::string make_entry_key(std::string_view key);

/// The key itself if it is under 32 bytes, else its SHA-256.
std::string compute_fingerprint(std::string_view entry_key);

std::string_view get_wire_name(Status status);
std::string_view get_wire_name(RemovalKind fate);

ParkedView to_view(const Entry& entry, const SubscriptionId& subscription, const Parking& parking);

/// A shard's digest is the XOR of these values for all its entries.
std::uint64_t compute_entry_digest(std::uint64_t number, const Stamp& stamp);

std::string encode(const Manifest& manifest);
std::string encode(const Checkpoint& checkpoint);
std::string encode(const Entry& entry);
/// The extension sections, which `encode` omits.
std::string encode_extensions(const Checkpoint& checkpoint);
std::string encode_extensions(const Entry& entry);

/// These throw FormatError. In a checkpoint or an entry, the extension section may follow the value.
Manifest decode_manifest(std::string_view bytes);
Checkpoint decode_checkpoint(std::string_view bytes);
Entry decode_entry(std::string_view bytes);
EntryHeader decode_entry_header(std::string_view bytes);

inline constexpr std::string_view manifest_key = "manifest";
inline constexpr std::string_view checkpoint_key = "checkpoint";
inline constexpr std::string_view entry_prefix = "entry/";
inline constexpr std::string_view outbox_prefix = "outbox/";
/// A reader ignores a key with this prefix that it does not know.
inline constexpr std::string_view optional_prefix = "optional/";

std::string make_numbered_key(std::string_view prefix, SequenceNumber number);

}  // namespace layby::ledger
