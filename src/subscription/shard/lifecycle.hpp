#pragma once

#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/backend.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/state.hpp"
#include "subscription/shard/shard_setup.hpp"

namespace layby::subscription {

/// The lifecycle state of one shard, and the stored fields that go with it. Every change of the state goes through the
/// transition table in lifecycle.cpp. It has no effects outside itself. Guarded by the shard's lock.
class Lifecycle {
 public:
  /// A set of the flags below. With none set, the shard delivers records.
  using State = std::uint8_t;
  // Stored in the ledger.
  static constexpr State standby = 1U << 0U;
  static constexpr State paused = 1U << 1U;
  static constexpr State group_conflict = 1U << 2U;
  static constexpr State retiring = 1U << 3U;
  static constexpr State retired = 1U << 4U;
  // Local to one term.
  static constexpr State starting = 1U << 5U;
  static constexpr State awaiting_commands = 1U << 6U;
  static constexpr State stopping = 1U << 7U;

  enum class Event : std::uint8_t {
    commit,
    await_commands,
    finish_commands,
    stop,
    join_group,
    detect_conflict,
    pause,
    resume,
    seek,
    stop_intake,
    retire,
    retry_entry,
  };

  /// `checkpoint` is the committed one, plus the topics that have been added since.
  Lifecycle(const ledger::State& committed, const ledger::Checkpoint& checkpoint, const ShardSetup& setup);

  [[nodiscard]] bool is_active() const { return state_ == 0; }
  /// Whether any of `flags` is set.
  [[nodiscard]] bool is(State flags) const { return (state_ & flags) != 0; }
  /// The value that the next commit stores.
  [[nodiscard]] const ledger::LifecycleState& get_stored_state() const { return stored_; }

  /// The error is the reason why the current state does not allow `event`.
  [[nodiscard]] std::expected<void, std::string_view> validate(Event event) const;
  /// Requires that `validate(event)` succeeds, as do the methods below that apply the event of their name.
  void apply(Event event);
  void detect_conflict(std::string description);
  void resume(const Stamp& last_commit);
  void stop_intake(const Action& action, Time now);
  void retire(const Action& action, std::string exported_to, Time now);

  /// Has no effect unless the shard is retiring and not yet retired.
  void set_drained(bool drained);
  /// Sets the group offsets that another writer stored and that are no conflict.
  void set_accepted_offsets(std::vector<ledger::PartitionOffset> offsets) {
    stored_.accepted_group_offsets = std::move(offsets);
  }
  void add_accepted_offset(ledger::PartitionOffset offset) {
    stored_.accepted_group_offsets.push_back(std::move(offset));
  }
  /// Reading continues at `targets`.
  void record_start_offsets(const std::map<broker::TopicPartition, Offset>& targets);
  /// Records that an erasure took place when the shard had read up to `positions`.
  void record_erasure(std::span<const ledger::Position> positions);

 private:
  State state_;
  ledger::LifecycleState stored_;
};

}  // namespace layby::subscription
