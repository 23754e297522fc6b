#include "subscription/shard/lifecycle.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/assert.hpp"

namespace layby::subscription {
namespace {

using Event = Lifecycle::Event;

/// Rejects an event unless all of the `required` flags and none of the `forbidden` flags are set.
struct TransitionGuard {
  Lifecycle::State required = 0;
  Lifecycle::State forbidden = 0;
  std::string_view rejection_reason{};
};

struct Transition {
  Event event{};
  Lifecycle::State set = 0;
  Lifecycle::State clear = 0;
  /// Checked in order.
  std::array<TransitionGuard, 2> guards{};
};

constexpr std::array transitions{
    Transition{.event = Event::commit, .clear = Lifecycle::starting},
    Transition{.event = Event::await_commands, .set = Lifecycle::awaiting_commands},
    Transition{.event = Event::finish_commands, .clear = Lifecycle::awaiting_commands},
    Transition{.event = Event::stop, .set = Lifecycle::stopping},
    Transition{
        .event = Event::join_group,
        .clear = Lifecycle::standby,
        .guards = {{{.required = Lifecycle::standby, .forbidden = Lifecycle::retiring | Lifecycle::group_conflict}}}},
    Transition{.event = Event::detect_conflict,
               .set = Lifecycle::group_conflict | Lifecycle::paused,
               .guards = {{{.forbidden = Lifecycle::standby | Lifecycle::group_conflict | Lifecycle::retired}}}},
    Transition{.event = Event::pause, .set = Lifecycle::paused},
    Transition{.event = Event::resume,
               .clear = Lifecycle::paused | Lifecycle::retiring,
               .guards = {{{.forbidden = Lifecycle::group_conflict,
                            .rejection_reason = "another consumer has used the group: first select the offsets to "
                                                "resume from, with `layby seek`"}}}},
    Transition{
        .event = Event::seek,
        .clear = Lifecycle::group_conflict,
        .guards = {{{.forbidden = Lifecycle::standby,
                     .rejection_reason = "the subscription is in standby, and will start from its group's offsets"},
                    {.required = Lifecycle::paused,
                     .rejection_reason = "the subscription is not paused: run `layby pause` first"}}}},
    Transition{.event = Event::stop_intake, .set = Lifecycle::retiring},
    Transition{
        .event = Event::retire,
        .set = Lifecycle::retired,
        .guards =
            {{{.required = Lifecycle::retiring,
               .rejection_reason =
                   "the subscription's intake has not been stopped, or was resumed since: run the command again"}}}},
    Transition{
        .event = Event::retry_entry,
        .guards = {{{.forbidden = Lifecycle::paused, .rejection_reason = "the subscription is paused: resume it first"},
                    {.forbidden = Lifecycle::standby,
                     .rejection_reason = "the subscription is in standby: retry after it has taken over its group"}}}},
};

const Transition& get_transition(Event event) { return *std::ranges::find(transitions, event, &Transition::event); }

Lifecycle::State get_initial_state(const ledger::LifecycleState& stored, bool paused) {
  Lifecycle::State state = Lifecycle::starting;
  if (stored.standby) state |= Lifecycle::standby;
  if (paused) state |= Lifecycle::paused;
  if (stored.group_conflict) state |= Lifecycle::group_conflict;
  if (stored.retirement) state |= Lifecycle::retiring;
  if (stored.is_retired()) state |= Lifecycle::retired;
  return state;
}

}  // namespace

Lifecycle::Lifecycle(const ledger::State& committed, const ledger::Checkpoint& checkpoint, const ShardSetup& setup)
    : state_(get_initial_state(committed.lifecycle(), checkpoint.paused)), stored_(committed.lifecycle()) {
  if (is(retired)) return;
  stored_.group = setup.options.group;
  stored_.topics = setup.options.topics;
  stored_.context = setup.ops_context;
  const ledger::Checkpoint& previous = *committed.checkpoint();
  // A position that no owner has committed may have come from the consumer group.
  for (const ledger::Position& position : checkpoint.positions) {
    const bool is_new = previous.stamp.sequence == 0 ||
                        !std::ranges::contains(previous.topics, position.topic, &ledger::KnownTopic::name);
    if (is_new && stored_.reads_topic(position.topic)) {
      stored_.accepted_group_offsets.push_back({position.topic, position.partition, position.next_offset});
      stored_.start_offsets.push_back(stored_.accepted_group_offsets.back());
    }
  }
}

std::expected<void, std::string_view> Lifecycle::validate(Event event) const {
  for (const TransitionGuard& guard : get_transition(event).guards) {
    if ((state_ & guard.required) != guard.required || is(guard.forbidden)) {
      return std::unexpected{guard.rejection_reason};
    }
  }
  return {};
}

void Lifecycle::apply(Event event) {
  LAYBY_ASSERT(validate(event).has_value());
  const Transition& transition = get_transition(event);
  state_ = static_cast<State>((state_ | transition.set) & ~transition.clear);
  stored_.standby = is(standby);
  if (!is(group_conflict)) stored_.group_conflict.reset();
  if (!is(retiring)) stored_.retirement.reset();
}

void Lifecycle::detect_conflict(std::string description) {
  apply(Event::detect_conflict);
  stored_.group_conflict = std::move(description);
}

void Lifecycle::resume(const Stamp& last_commit) {
  apply(Event::resume);
  stored_.waits_ended_through = last_commit;
}

void Lifecycle::stop_intake(const Action& action, Time now) {
  apply(Event::stop_intake);
  if (!stored_.retirement) stored_.retirement = {.by = action.by, .note = action.note, .at = now};
}

void Lifecycle::retire(const Action& action, std::string exported_to, Time now) {
  apply(Event::retire);
  stored_.retirement = {ledger::Retirement::Step::retired, action.by, action.note, now, std::move(exported_to)};
}

void Lifecycle::set_drained(bool drained) {
  if (!is(retiring) || is(retired)) return;
  stored_.retirement->step = drained ? ledger::Retirement::Step::drained : ledger::Retirement::Step::draining;
}

void Lifecycle::record_start_offsets(const std::map<broker::TopicPartition, Offset>& targets) {
  for (ledger::PartitionOffset& start : stored_.start_offsets) {
    const auto target = targets.find({start.topic, start.partition});
    if (target != targets.end() && (is(standby) || target->second < start.offset)) start.offset = target->second;
  }
}

void Lifecycle::record_erasure(std::span<const ledger::Position> positions) {
  for (const ledger::Position& position : positions) {
    const auto erased = std::ranges::find_if(stored_.erasure_offsets, [&](const ledger::PartitionOffset& offset) {
      return offset.topic == position.topic && offset.partition == position.partition;
    });
    if (erased == stored_.erasure_offsets.end()) {
      stored_.erasure_offsets.push_back({position.topic, position.partition, position.next_offset});
    } else {
      erased->offset = std::max(erased->offset, position.next_offset);
    }
  }
}

}  // namespace layby::subscription
