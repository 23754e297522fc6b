#include "subscription/shard/actions/action_executor.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <format>
#include <iterator>
#include <utility>

#include "core/assert.hpp"
#include "ledger/action_preconditions.hpp"
#include "ledger/chunks.hpp"

namespace layby::subscription {
namespace {

constexpr const char* duplicate_action_reason = "this action has already been applied";

void record_action_id(std::vector<std::string>& recent_ids, const std::string& action_id) {
  constexpr std::size_t max_recent_count = 8;
  if (recent_ids.size() == max_recent_count) recent_ids.erase(recent_ids.begin());
  recent_ids.push_back(action_id);
}

/// None for an action that removes no record.
std::optional<ledger::RemovalKind> get_removal_kind(Action::Kind kind) {
  if (kind == Action::Kind::skip || kind == Action::Kind::skip_all) return ledger::RemovalKind::skipped;
  if (kind == Action::Kind::replace) return ledger::RemovalKind::replaced;
  if (kind == Action::Kind::erase_held) return ledger::RemovalKind::erased;
  return std::nullopt;
}

/// The index after the last record that `action` removes, as operators see indexes.
std::uint64_t get_removal_end(const Action& action) {
  const bool removes_range = action.kind == Action::Kind::skip_all || action.kind == Action::Kind::erase_held;
  return removes_range ? action.tail : action.head + 1;
}

}  // namespace

ActionExecutor::ActionExecutor(const ledger::Checkpoint& checkpoint, const ledger::Topics& topics, CachedClock& clock,
                               Lifecycle& lifecycle, KeyTable& keys, PartitionSet& intake, ChangeSet& changes,
                               KeyScheduler& scheduler, RetryExecutor& retries, RecordRemover& remover,
                               ImportExecutor& imports, LifecycleExecutor& lifecycle_executor)
    : topics_(topics),
      clock_(clock),
      lifecycle_(lifecycle),
      keys_(keys),
      intake_(intake),
      changes_(changes),
      scheduler_(scheduler),
      retries_(retries),
      remover_(remover),
      imports_(imports),
      lifecycle_executor_(lifecycle_executor),
      next_command_(checkpoint.next_command_offset),
      recent_action_ids_(checkpoint.recent_action_ids) {}

void ActionExecutor::advance_commands(Offset next_command) {
  next_command_ = std::max(next_command_, next_command);
  if (next_command_ >= awaited_end_offset_) lifecycle_.apply(Lifecycle::Event::finish_commands);
}

void ActionExecutor::await_commands(Offset end_offset) {
  awaited_end_offset_ = end_offset;
  lifecycle_.apply(next_command_ < end_offset ? Lifecycle::Event::await_commands : Lifecycle::Event::finish_commands);
}

void ActionExecutor::apply_action(const Action& action, Offset offset, std::optional<std::string> payload) {
  LAYBY_ASSERT(!imports_.is_active());
  advance_commands(offset + 1);
  clock_.refresh();
  if (payload)
    ledger::append_tombstones(parcel_tombstones_, {topics_.parcels(), 0}, action.parcel->name, payload->size());
  if (lifecycle_.is(Lifecycle::retired)) {
    // Other shards may not have retired yet, so these two succeed again.
    const bool is_retirement = action.kind == Action::Kind::stop_intake || action.kind == Action::Kind::retire;
    return changes_.add_answer(action.id, action.ref, is_retirement ? Answer::Result::done : Answer::Result::refused,
                               is_retirement ? "retired" : "the subscription is retired");
  }
  if (action.kind == Action::Kind::erase_held || (action.erasure && action.erasure->key)) {
    lifecycle_executor_.record_erasure();
  }
  if (action.shard) return imports_.accept_batch(payload, offset);
  action.ref ? apply_entry_action(action, std::move(payload)) : apply_subscription_action(action, offset);
}

void ActionExecutor::apply_entry_action(const Action& action, std::optional<std::string> payload) {
  const std::optional<Parking>& parking = action.ref->parking;
  const ledger::SequenceNumber number{parking ? parking->number : 0};
  KeyQueue* queue = parking == changes_.get_parking(number) ? keys_.find_or_restore(number) : nullptr;
  if (queue == nullptr) {
    return changes_.add_answer(action.id, action.ref, Answer::Result::not_parked, "the key is no longer parked");
  }

  const ledger::Entry& entry = queue->get_entry();
  if (entry.pending_retry == action.id || (entry.pending_removal && entry.pending_removal->id == action.id)) {
    // A duplicate of an action in progress, which will be answered.
  } else if (auto valid = validate_entry_action(action, *queue); !valid) {
    changes_.add_answer(action.id, action.ref, Answer::Result::refused, std::move(valid).error());
  } else if (action.parcel && !payload) {
    changes_.add_answer(action.id, action.ref, Answer::Result::refused,
                        "the corrected value has expired from the parcels topic: send it again");
  } else {
    if (payload) remover_.add_corrected_value(*queue, std::move(*payload));
    execute_entry_action(action, *queue);
  }
  if (!queue->is_inactive()) return;
  // A bulk retry must not keep a queue for every entry, so a changed one is released and waits on a timer.
  queue->is_dirty() ? scheduler_.schedule_immediately(number) : scheduler_.reschedule(*queue);
}

std::expected<void, std::string> ActionExecutor::validate_entry_action(const Action& action,
                                                                       const KeyQueue& queue) const {
  const ledger::Entry& entry = queue.get_entry();
  if (std::ranges::contains(entry.recent_action_ids, action.id)) return std::unexpected{duplicate_action_reason};
  if (*action.ref != changes_.get_ref(queue))
    return std::unexpected{"the entry number in ref belongs to another topic or key"};
  if (queue.is_sorting()) return std::unexpected{"the entry's records are being sorted after an import: try again"};
  const auto removal_kind = get_removal_kind(action.kind);
  const auto preconditions = ledger::check_preconditions(
      {.head = action.head, .tail = removal_kind ? std::optional{get_removal_end(action)} : std::nullopt},
      {.head = queue.get_head() + entry.correction.count, .tail = queue.get_held_tail() + entry.correction.count});
  if (!preconditions) return std::unexpected{ledger::format_rejection(preconditions.error())};
  if (entry.pending_removal) {
    return std::unexpected{
        std::format("the record is already being {}", ledger::get_wire_name(entry.pending_removal->kind))};
  }

  const bool is_skip = removal_kind && removal_kind != ledger::RemovalKind::replaced;
  if (!is_skip && action.kind != Action::Kind::set_retry_spec && !queue.is_blocked()) {
    return std::unexpected{entry.waiting_rank
                               ? "the key waits for its earlier records in another shard: resolve that entry first"
                               : "the key is no longer blocked: its held records are being delivered"};
  }
  if (action.kind != Action::Kind::retry) return {};
  if (entry.pending_retry) return std::unexpected{"the record is already being retried"};
  return lifecycle_.validate(Lifecycle::Event::retry_entry).transform_error([](std::string_view reason) {
    return std::string{reason};
  });
}

void ActionExecutor::execute_entry_action(const Action& action, KeyQueue& queue) {
  ledger::Entry& entry = queue.edit_entry();
  record_action_id(entry.recent_action_ids, action.id);
  const bool was_dirty = queue.is_dirty();
  changes_.mark_dirty(queue, CommitUrgency::immediate);

  if (action.kind == Action::Kind::retry) {
    entry.pending_retry = action.id;
    // A retry starts a deferred sort, whose result ops must see.
    if (!was_dirty && !queue.needs_sort()) queue.hide_change();
    return;
  }
  if (const auto removal_kind = get_removal_kind(action.kind)) {
    entry.pending_removal = {action.id, get_removal_end(action) - entry.correction.count, action.by, action.note,
                             *removal_kind};
    return changes_.add_unsplittable_bytes(action.note.size());
  }
  std::string_view description = "the entry is now";
  if (action.kind == Action::Kind::mark_unrecoverable) {
    retries_.stop_retrying(queue, Status::unrecoverable);
  } else if (action.kind == Action::Kind::mark_recoverable) {
    retries_.schedule_next_retry(queue, 0);
  } else {
    description = "the entry has the new schedule, and is";
    entry.retry_spec = action.retry_spec;
    if (entry.status == Status::scheduled || entry.status == Status::exhausted) {
      retries_.schedule_next_retry(queue, entry.retries);
    }
  }
  changes_.add_answer(action.id, action.ref, Answer::Result::done,
                      std::format("{} {}", description, ledger::get_wire_name(entry.status)));
}

void ActionExecutor::apply_subscription_action(const Action& action, Offset offset) {
  // These two are idempotent.
  if (action.kind == Action::Kind::import) {
    return changes_.add_answer(action.id, {}, Answer::Result::done, "the shard accepted the import");
  }
  if (action.kind == Action::Kind::erase) return remover_.add_erasure(action);

  if (std::ranges::contains(recent_action_ids_, action.id)) {
    return changes_.add_answer(action.id, {}, Answer::Result::refused, duplicate_action_reason);
  }
  record_action_id(recent_action_ids_, action.id);
  const auto result = execute_subscription_action(action, offset);
  changes_.add_answer(action.id, {}, result ? Answer::Result::done : Answer::Result::refused,
                      result ? *result : result.error());
}

std::expected<std::string, std::string> ActionExecutor::execute_subscription_action(const Action& action,
                                                                                    Offset offset) {
  const auto describe = [](LifecycleExecutor::Result result, std::string description) {
    return std::move(result).transform([&] { return description; });
  };
  switch (action.kind) {
    case Action::Kind::pause:
      lifecycle_.apply(Lifecycle::Event::pause);
      return "paused";
    case Action::Kind::seek:
      return describe(lifecycle_executor_.seek(*action.previewed),
                      "moved as previewed; it stays paused until `layby resume`");
    case Action::Kind::stop_intake:
      lifecycle_executor_.stop_intake(action);
      return "it takes no new records";
    case Action::Kind::retire:
      return describe(lifecycle_executor_.retire(action), "retired");
    case Action::Kind::accept_gap:
      return accept_gaps(offset);
    case Action::Kind::resume:
      return describe(lifecycle_executor_.resume(), "resumed");
    default:
      return std::unexpected{"the action requires an entry, and has no ref"};
  }
}

std::expected<std::string, std::string> ActionExecutor::accept_gaps(Offset offset) {
  if (intake_.has_gap_newer_than(offset)) {
    return std::unexpected{"a gap was detected after this action was sent: check `layby status` again"};
  }
  // A mark does not identify which of two topics with one name it refers to.
  bool has_marks = false;
  keys_.for_each([&](const KeyQueue& queue) { has_marks = has_marks || !queue.get_unfinished().empty(); });
  if (has_marks && intake_.has_recreated_topic()) {
    return std::unexpected{"records that were read earlier are still being handled: try again"};
  }
  const std::string description = intake_.accept_gaps();
  return description.empty() ? "there was no gap" : description;
}

void ActionExecutor::write_parcel_tombstones(std::vector<Record>& records) {
  if (!imports_.is_active()) std::ranges::move(std::exchange(parcel_tombstones_, {}), std::back_inserter(records));
}

void ActionExecutor::write(ledger::Checkpoint& checkpoint) const {
  checkpoint.next_command_offset = imports_.is_active() ? imports_.get_command_offset() : next_command_;
  checkpoint.recent_action_ids = recent_action_ids_;
}

}  // namespace layby::subscription
