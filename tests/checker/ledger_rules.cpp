// Replays each shard's log, and checks the state that each checkpoint commits.

#include <algorithm>
#include <set>

#include "checker/history_index.hpp"
#include "ledger/messages.hpp"

namespace layby::checker {
namespace {

using ledger::Entry;
using ledger::SequenceNumber;

SequenceNumber parse_entry_number(const std::string& key) {
  return SequenceNumber{std::stoull(key.substr(key.find('/') + 1))};
}

std::uint64_t get_visible_head(const Entry& entry) { return entry.head + entry.correction.count; }

class LedgerReplay {
 public:
  LedgerReplay(HistoryIndex& history_index, Partition shard) : history_index_(history_index), shard_(shard) {
    const auto& held = history_index.history.stored.held;
    if (held.contains(shard)) copies_ = &held.at(shard);
  }

  void apply(const LedgerWrite& write) {
    if (write.key == ledger::manifest_key) {
      uuid_ = ledger::decode_manifest(write.value.value_or("")).uuid;
    } else if (write.key == ledger::checkpoint_key) {
      commit(ledger::decode_checkpoint(write.value.value_or("")), write.offset);
    } else if (write.key.starts_with(ledger::entry_prefix)) {
      write.value ? apply_entry(parse_entry_number(write.key), ledger::decode_entry(*write.value), write.offset)
                  : apply_tombstone(parse_entry_number(write.key));
    } else if (write.key.starts_with(ledger::outbox_prefix) && write.value) {
      apply_message(ledger::decode_message(*write.value));
    }
  }

  void finish() {
    if (unchecked_checkpoint_) check_checkpoint(*unchecked_checkpoint_);
    for (const auto& [number, entry] : entries_) {
      const std::string id = get_entry_id(number, entry);
      history_index_.entries[id] = {shard_, number, entry, true};
      if (!has_all_copies(number, entry, true)) {
        history_index_.report(Rule::copy_damaged, "the held topic lacks records of the entry {}", id);
      }
    }
    for (const auto& [slot, copy] : *copies_) {
      RecordTrace* trace = history_index_.find_trace(copy.position, "held");
      if (trace == nullptr) continue;
      trace->held_at_end = holds(slot);
      if (!copy.deleted && !trace->held_at_end) {
        history_index_.report(Rule::copy_left_behind, "the held topic still has {}", history_index_.describe(*trace));
      }
    }
    history_index_.paused = history_index_.paused || paused_;
  }

 private:
  /// How far the checkpoints have come in one source partition.
  struct Progress {
    std::size_t passed_count = 0;
    /// Records that a checkpoint has passed, and that were marked or could not be checked yet.
    std::vector<RecordTrace*> undecided;
  };

  [[nodiscard]] std::string get_entry_id(SequenceNumber number, const Entry& entry) const {
    return parked_id(history_index_.history.subscription,
                     {entry.topic, entry.key, Parking{uuid_, shard_, static_cast<std::uint64_t>(number)}});
  }

  [[nodiscard]] int get_topic_index(const std::string& topic) const {
    const auto& topics = history_index_.history.topics;
    return static_cast<int>(std::ranges::find(topics, topic) - topics.begin());
  }

  [[nodiscard]] bool holds(const ledger::HeldRecordId& slot) const {
    const auto iterator = entries_.find(slot.parking);
    return iterator != entries_.end() && slot.index >= iterator->second.head && slot.index < iterator->second.tail;
  }

  [[nodiscard]] bool has_all_copies(SequenceNumber number, const Entry& entry, bool exclude_deleted) const {
    const auto from = copies_->lower_bound({number, entry.head});
    const auto count = std::count_if(from, copies_->lower_bound({number, std::max(entry.head, entry.tail)}),
                                     [&](const auto& copy) { return !exclude_deleted || !copy.second.deleted; });
    return static_cast<std::uint64_t>(count) == entry.tail - entry.head;
  }

  void check_stamp(const Stamp& stamp, Offset offset) {
    if (committed_ && (stamp.term < committed_->term || stamp.sequence <= committed_->sequence)) {
      history_index_.report(Rule::deposed_write,
                            "offset {} of shard {} is from term {}, commit {}, after term {}, commit {}", offset,
                            shard_, stamp.term.value, stamp.sequence, committed_->term.value, committed_->sequence);
    }
  }

  void apply_entry(SequenceNumber number, Entry entry, Offset offset) {
    const auto before = entries_.find(number);
    const Entry* old = before == entries_.end() ? nullptr : &before->second;
    // Accepting a retry keeps the stamp, and compaction may have taken the record that had it first.
    const bool only_retried =
        entry.pending_retry && (old == nullptr || ledger::to_view(*old, {}, {}) == ledger::to_view(entry, {}, {}));
    if (!only_retried) check_stamp(entry.stamp, offset);
    for (const std::string& id : entry.recent_action_ids) {
      if (old != nullptr && std::ranges::count(old->recent_action_ids, id) > 0) continue;
      const SentAction* sent = history_index_.find_action(id);
      if (sent == nullptr || sent->entry != get_entry_id(number, entry) || sent->head > get_visible_head(entry) ||
          (old != nullptr && sent->head < get_visible_head(*old))) {
        history_index_.report(Rule::action_hit_wrong_target, "the entry {} took the action {} at its record {}",
                              get_entry_id(number, entry), id, get_visible_head(old != nullptr ? *old : entry));
      }
    }
    history_index_.entry_writes.push_back(
        {.shard = shard_,
         .offset = offset,
         .failed_record = {get_topic_index(entry.topic), entry.partition, entry.offset},
         .status = entry.status,
         .reason = entry.reason(),
         .is_first_version = old == nullptr,
         .spent_retry = old != nullptr && entry.retries > old->retries});
    if (old != nullptr) release(number, old->head, entry.head);
    if (has_all_copies(number, entry, false)) {
      compacted_entries_.erase(number);
    } else {
      compacted_entries_.insert(number);
    }
    entries_[number] = std::move(entry);
  }

  void apply_tombstone(SequenceNumber number) {
    auto removed = entries_.extract(number);
    if (!removed) return;
    release(number, removed.mapped().head, removed.mapped().tail);
    compacted_entries_.erase(number);
    EntryTrace& entry_trace = history_index_.entries[get_entry_id(number, removed.mapped())];
    entry_trace = {shard_, number, std::move(removed.mapped()), false, entry_trace.outcome};
  }

  void release(SequenceNumber number, std::uint64_t from, std::uint64_t to) {
    for (auto at = copies_->lower_bound({number, from});
         at != copies_->end() && at->first < ledger::HeldRecordId{number, to}; ++at) {
      if (RecordTrace* trace = history_index_.find_trace(at->second.position, "held")) released_.push_back(trace);
    }
  }

  void apply_message(const OpsMessage& message) {
    if (const auto* answer = std::get_if<Answer>(&message.body))
      history_index_.answers[answer->action].push_back(*answer);
    if (const auto* resolution = std::get_if<Resolution>(&message.body)) {
      EntryTrace& entry_trace = history_index_.entries[parked_id(resolution->subscription, resolution->ref)];
      entry_trace.shard = shard_;
      entry_trace.number = SequenceNumber{resolution->ref.parking->number};
      entry_trace.outcome = resolution->outcome;
    }
  }

  void commit(const ledger::Checkpoint& checkpoint, Offset offset) {
    check_stamp(checkpoint.stamp, offset);
    auto& seen = history_index_.result.counts;
    ++seen["commits"];
    if (committed_ && committed_->term != checkpoint.stamp.term) ++seen["terms"];
    if (checkpoint.suspect) ++seen["commits that name a suspect"];
    // Compaction may have stopped within the next commit, and have taken versions of entries that this one needs.
    const bool follows_gap = checkpoint.stamp.sequence > (committed_ ? committed_->sequence + 1 : 0);
    committed_ = checkpoint.stamp;
    paused_ = checkpoint.paused;
    unchecked_checkpoint_ = follows_gap ? std::optional{checkpoint} : std::nullopt;
    if (!follows_gap) check_checkpoint(checkpoint);
  }

  void check_checkpoint(const ledger::Checkpoint& checkpoint) {
    for (RecordTrace* trace : std::exchange(released_, {})) check_passed_record(*trace);
    for (const ledger::Position& position : checkpoint.positions) advance(position);
  }

  void advance(const ledger::Position& position) {
    const int topic = get_topic_index(position.topic);
    const std::span<RecordTrace> fates = history_index_.get_partition(topic, position.partition);
    auto& [passed, undecided] = progress_[{topic, position.partition}];
    for (; passed < fates.size() && fates[passed].source->position.offset < position.next_offset; ++passed) {
      undecided.push_back(&fates[passed]);
    }

    std::unordered_map<std::string_view, Offset> keyed;
    std::set<Offset> keyless;
    for (const ledger::PendingKeyOffset& mark : position.pending_keys) {
      if (!mark.key) {
        keyless.insert(mark.first_offset);
      } else if (const auto [known, inserted] = keyed.try_emplace(*mark.key, mark.first_offset); !inserted) {
        known->second = std::min(known->second, mark.first_offset);
      }
    }
    std::erase_if(undecided, [&](RecordTrace* trace) {
      const auto& [place, key, digest, produced] = *trace->source;
      if (place.offset >= position.next_offset || keyless.contains(place.offset)) return false;
      const auto mark =
          key && !keyed.empty() ? keyed.find(ledger::compute_fingerprint(ledger::make_entry_key(*key))) : keyed.end();
      return (mark == keyed.end() || place.offset < mark->second) && check_passed_record(*trace);
    });
  }

  /// For a record that the checkpoint leaves behind. Returns false if compaction hides whether it is held.
  bool check_passed_record(RecordTrace& trace) {
    if (trace.finished_in || (trace.slot && holds(*trace.slot))) return true;
    const auto may_hold_it = [&](SequenceNumber number) {
      const auto& key = trace.source->key;
      return entries_.at(number).key == (key ? std::optional{ledger::make_entry_key(*key)} : std::nullopt);
    };
    if (!trace.slot && std::ranges::any_of(compacted_entries_, may_hold_it)) return false;

    trace.finished_in = committed_->term;
    if (trace.skipped == nullptr && !trace.succeeded_by(committed_->term)) {
      history_index_.report(Rule::record_lost, "commit {} of term {} leaves {} behind, not handled, held or archived",
                            committed_->sequence, committed_->term.value, history_index_.describe(trace));
    }
    return true;
  }

  static inline const std::map<ledger::HeldRecordId, HeldCopy> no_copies;

  HistoryIndex& history_index_;
  Partition shard_;
  const std::map<ledger::HeldRecordId, HeldCopy>* copies_ = &no_copies;
  std::string uuid_;
  std::optional<Stamp> committed_;
  std::optional<ledger::Checkpoint> unchecked_checkpoint_;
  bool paused_ = false;
  std::map<SequenceNumber, Entry> entries_;
  /// Entries with held records that compaction has removed since.
  std::set<SequenceNumber> compacted_entries_;
  /// Records that the commit under way takes out of their entries.
  std::vector<RecordTrace*> released_;
  std::map<std::pair<int, Partition>, Progress> progress_;
};

/// Whether the first record of the open entry `entry_trace` follows a record of its key that another shard still holds.
bool is_behind_other_shard(HistoryIndex& history_index, const EntryTrace& entry_trace) {
  const auto& held = history_index.history.stored.held;
  const ledger::HeldRecordId head{entry_trace.number, entry_trace.entry->head};
  if (!held.contains(entry_trace.shard) || !held.at(entry_trace.shard).contains(head)) return false;
  for (const RecordTrace* trace = history_index.find_trace(held.at(entry_trace.shard).at(head).position, "held");
       trace != nullptr; trace = trace->previous) {
    if (trace->held_at_end && trace->shard != entry_trace.shard) return true;
  }
  return false;
}

void check_progress(HistoryIndex& history_index) {
  for (const auto& [id, entry_trace] : history_index.entries) {
    if (entry_trace.open && entry_trace.entry->status == Status::draining &&
        !is_behind_other_shard(history_index, entry_trace)) {
      history_index.report(Rule::stalled, "{} is still draining", id);
    }
  }
  for (const RecordTrace& trace : history_index.traces) {
    if (!trace.finished_in && !trace.held_at_end) {
      history_index.report(Rule::stalled, "{} is neither finished nor held", history_index.describe(trace));
    }
  }
}

}  // namespace

void replay_ledger(HistoryIndex& history_index) {
  for (const auto& [shard, log] : history_index.history.stored.ledger) {
    LedgerReplay replay{history_index, shard};
    for (const LedgerWrite& write : log) replay.apply(write);
    replay.finish();
  }
  if (!history_index.paused) check_progress(history_index);
}

}  // namespace layby::checker
