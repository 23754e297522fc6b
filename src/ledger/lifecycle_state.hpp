#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"
#include "ledger/formats.hpp"

/// A shard's lifecycle state. docs/formats.md describes the bytes.
namespace layby::ledger {

struct Retirement {
  enum class Step : std::uint8_t {
    draining,  ///< The shard reads no new record, and finishes those that it has read.
    drained,   ///< Each record below the next offsets is handled or held, and no call is open.
    retired,
  };

  Step step = Step::draining;
  /// Of the action that stopped the intake, and then of the one that retired the shard.
  std::string by;
  std::string note;
  Time at;
  std::string exported_to;

  bool operator==(const Retirement&) const = default;
};

struct LifecycleState {
  /// The last owner's consumer group and source topics.
  std::string group;
  std::vector<std::string> topics;
  /// True while the shard waits for the group's consumers to leave. Their offsets then override its positions.
  bool standby = false;
  /// Group offsets that another client committed, and that are no conflict.
  std::vector<PartitionOffset> accepted_group_offsets;
  /// Set from the detection of another client of the group until a seek selects the offsets to resume from.
  std::optional<std::string> group_conflict;
  std::optional<Retirement> retirement;
  /// The shard's positions at its last erasure. A rewind to a lower offset may deliver erased records.
  std::vector<PartitionOffset> erasure_offsets;
  /// The lowest offset from which the shard has read each partition. A missing partition was read from its start.
  std::vector<PartitionOffset> start_offsets;

  // Extension fields.
  /// The ops context that the last owner published to. Empty if no owner has stored one.
  std::string context;
  /// A `resume` has ended the handler-chosen wait of every entry whose stamp is at most this.
  std::optional<Stamp> waits_ended_through;

  [[nodiscard]] bool reads_topic(std::string_view topic) const;
  [[nodiscard]] bool has_reached(Retirement::Step step) const { return retirement && retirement->step >= step; }
  [[nodiscard]] bool is_retired() const { return has_reached(Retirement::Step::retired); }
  /// True if the shard may commit the group's offsets.
  [[nodiscard]] bool owns_group() const { return !standby && !group_conflict; }
  [[nodiscard]] std::optional<Stage> get_stage() const;
  bool operator==(const LifecycleState&) const = default;
};

inline constexpr std::string_view lifecycle_key = "standing";

std::string encode(const LifecycleState& state);
/// The extension section, which `encode` omits and `decode_lifecycle_state` accepts after the value.
std::string encode_extensions(const LifecycleState& state);
/// Throws FormatError.
LifecycleState decode_lifecycle_state(std::string_view bytes);

/// The writer name of the final offsets of a retiring subscription. That of its other offsets is `uuid`.
std::string get_final_writer_name(std::string_view uuid);
/// True if no owner of the subscription with this `uuid` committed `offset`.
bool is_foreign_offset(const broker::GroupOffset& offset, std::string_view uuid);

/// The pending keys of `position`, sorted, with the lowest offset of each key.
std::vector<PendingKeyOffset> get_distinct_pending_keys(const Position& position);

/// Differs for two states of a shard that a preview would show differently. `entries_digest` is `State::digest`.
std::string compute_state_digest(std::string_view uuid, const Checkpoint& checkpoint, std::uint64_t entries_digest);

}  // namespace layby::ledger
