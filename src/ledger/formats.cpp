#include "ledger/formats.hpp"

#include <algorithm>
#include <format>

#include <boost/describe/enum_to_string.hpp>
#include <xxhash.h>

#include "core/ids.hpp"
#include "ledger/extensions.hpp"
#include "ledger/fields.hpp"
#include "ledger/packing.hpp"

namespace layby::ledger {

BOOST_DESCRIBE_STRUCT(KnownTopic, (), (name, id, partition_count))
BOOST_DESCRIBE_STRUCT(Manifest, (), (uuid, shard_count, internal_topics, source_topics, coordination_topic))
BOOST_DESCRIBE_STRUCT(PendingKeyOffset, (), (first_offset, key))
BOOST_DESCRIBE_STRUCT(Position, (), (topic, partition, next_offset, pending_keys))
BOOST_DESCRIBE_STRUCT(CrashSuspect, (), (topic, partition, offset, call_count))
BOOST_DESCRIBE_STRUCT(Checkpoint, (),
                      (stamp, topics, positions, next_command_offset, next_number, paused, clean_shutdown, crash_count,
                       suspect, recent_action_ids))
BOOST_DESCRIBE_STRUCT(PendingRemoval, (), (id, end_index, by, note, kind))
LAYBY_WIRE_ENUM(RemovalKind, wire::Enumerator<RemovalKind::skipped, "skipped">,
                wire::Enumerator<RemovalKind::replaced, "replaced">, wire::Enumerator<RemovalKind::erased, "erased">)
BOOST_DESCRIBE_STRUCT(Correction, (), (count, index, tag))
BOOST_DESCRIBE_STRUCT(EntryHeader, (), (stamp, topic, key, head, tail))
BOOST_DESCRIBE_STRUCT(Entry, (),
                      (stamp, topic, key, head, tail, status, first_reason, latest_reason, failed_at, last_failed_at,
                       next_retry_at, retries, call_count, retry_spec, partition, offset, outcome, pending_retry,
                       pending_removal, recent_action_ids, correction))

BOOST_DESCRIBE_STRUCT(IndexRange, (), (begin, end))
BOOST_DESCRIBE_STRUCT(CausePrefix, (), (size, named))
BOOST_DESCRIBE_STRUCT(PartitionBoundary, (), (partition, offset))
BOOST_DESCRIBE_STRUCT(LaterGrowth, (), (previous_partition_count, boundaries))
BOOST_DESCRIBE_STRUCT(Repartition, (),
                      (topic, topic_id, partition_count, previous_partition_count, detected_at, boundaries,
                       entry_limits, complete, detection_offsets, later_growths, final_offsets))
BOOST_DESCRIBE_STRUCT(RecordRank, (), (period, timestamp, producer_partitions, partition, offset))

namespace {

constexpr std::tuple checkpoint_extensions{ExtensionField{1, &Checkpoint::repartitions},
                                           ExtensionField{2, &Checkpoint::unfinished_counts},
                                           ExtensionField{3, &Checkpoint::skipped_records}};
constexpr std::tuple entry_extensions{
    ExtensionField{1, &Entry::first_cause},        ExtensionField{2, &Entry::latest_cause},
    ExtensionField{3, &Entry::scheduled_retry_at}, ExtensionField{4, &Entry::waiting_rank},
    ExtensionField{5, &Entry::unsorted},           ExtensionField{6, &Entry::sort_range}};

}  // namespace

std::optional<Cause> extract_cause(std::string_view reason, const std::optional<CausePrefix>& prefix) {
  if (!prefix) return std::nullopt;
  return Cause{std::string{reason.substr(0, prefix->size)}, prefix->named};
}

Offset Position::get_resume_offset() const {
  Offset first = next_offset;
  for (const PendingKeyOffset& pending_key : pending_keys) first = std::min(first, pending_key.first_offset);
  return first;
}

std::string make_entry_key(std::string_view key) {
  if (key.size() <= max_entry_key_bytes) return std::string{key};
  return std::string{key.substr(0, max_entry_key_bytes)} + core::compute_sha256(key);
}

std::string compute_fingerprint(std::string_view entry_key) {
  return entry_key.size() < 32 ? std::string{entry_key} : core::compute_sha256(entry_key);
}

std::string_view get_wire_name(Status status) { return boost::describe::enum_to_string(status, "unknown"); }
std::string_view get_wire_name(RemovalKind fate) { return boost::describe::enum_to_string(fate, "unknown"); }

ParkedView to_view(const Entry& entry, const SubscriptionId& subscription, const Parking& parking) {
  return {.subscription = subscription,
          .ref = {entry.topic, entry.key, parking},
          .status = entry.status,
          .first_reason = entry.first_reason,
          .reason = entry.reason(),
          .failed_at = entry.failed_at,
          .last_failed_at = entry.last_failed_at,
          .next_retry_at = entry.next_retry_at,
          .retries = entry.retries,
          .retry_spec = entry.retry_spec,
          .head = entry.head + entry.correction.count,
          .tail = entry.tail + entry.correction.count,
          .partition = entry.partition,
          .offset = entry.offset,
          .stamp = entry.stamp,
          .replaced = entry.correction.count,
          .first_cause = extract_cause(entry.first_reason, entry.first_cause),
          .cause = entry.get_cause()};
}

std::uint64_t compute_entry_digest(std::uint64_t number, const Stamp& stamp) {
  const std::string bytes = pack(number, stamp);
  return XXH3_64bits(bytes.data() + 1, bytes.size() - 1);
}

std::string encode(const Manifest& manifest) { return pack(manifest); }
std::string encode(const Checkpoint& checkpoint) { return pack(checkpoint); }
std::string encode(const Entry& entry) { return pack(entry); }
std::string encode_extensions(const Checkpoint& checkpoint) {
  return pack_extensions(checkpoint, checkpoint_extensions);
}
std::string encode_extensions(const Entry& entry) { return pack_extensions(entry, entry_extensions); }

Manifest decode_manifest(std::string_view bytes) { return unpack<Manifest>(bytes, "the ledger's manifest"); }
Checkpoint decode_checkpoint(std::string_view bytes) {
  return unpack_extended<Checkpoint>(bytes, "a checkpoint", checkpoint_extensions);
}
Entry decode_entry(std::string_view bytes) { return unpack_extended<Entry>(bytes, "a ledger entry", entry_extensions); }
EntryHeader decode_entry_header(std::string_view bytes) {
  return Unpacker{bytes, "a ledger entry"}.read<EntryHeader>();
}

std::string make_numbered_key(std::string_view prefix, SequenceNumber number) {
  return std::format("{}{}", prefix, static_cast<std::uint64_t>(number));
}

}  // namespace layby::ledger
