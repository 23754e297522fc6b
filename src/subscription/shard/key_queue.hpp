#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <boost/container/small_vector.hpp>

#include "layby/delivery.hpp"
#include "ledger/formats.hpp"
#include "ledger/held.hpp"
#include "subscription/shard/call_allowance.hpp"
#include "subscription/shard/failure.hpp"
#include "subscription/shard/partition_reader.hpp"
#include "subscription/shard/retry_policy.hpp"

namespace layby::subscription {

/// A key's records from one source partition that are neither finished nor held. It becomes a mark in the checkpoint.
struct UnfinishedRange {
  PartitionReader* source = nullptr;
  Offset from = 0;
  std::uint64_t count = 0;
};

/// The call history of a queue's head record.
struct Attempts {
  int call_count = 0;
  /// Failures that did and did not count against the subscription's `attempts`.
  int spent_count = 0;
  int unspent_count = 0;
  /// The failures in which the record did not reach the handler.
  int unreachable_count = 0;
  FailureEvidence evidence{};
  /// True if the handler process may have crashed during this record's call; the record is then the next probe.
  bool probe_first = false;
  /// When the record was first delayed for an earlier record of its key in another shard.
  std::optional<Time> deferred_at;
};

/// A wait that the handler chose while many keys were failing. It stays in memory until it proves to be key-specific.
struct DeferredWait {
  Verdict::Kind kind = Verdict::Kind::retry;
  Reason reason;
  Time failed_at;
  Time ends_at;
};

/// Describes a queue's open call, or its latest one.
struct CallInfo {
  bool is_operator_retry = false;
  /// Whether the ProcessCrashDetector must be told when the call ends.
  bool is_monitored = false;
  ProbeKind probe = ProbeKind::none;
  HistoryPosition start{};
  Time deadline{};
};

/// The in-memory state of one key, or of one record without a key: its records, its call and its ledger entry.
///
/// The records have the indexes [head, tail) and are delivered from the head. Those below the held tail are in the
/// ledger or in the commit in progress; the rest are unfinished. Only the head record is kept here, and the Backlog
/// stores the others. The KeyTable owns every KeyQueue. Guarded by the shard's lock.
class KeyQueue {
 public:
  // Identity

  /// Makes a pooled queue an empty one without a key.
  void reset(std::uint32_t topic_index, std::uint64_t serial) {
    topic_index_ = topic_index;
    serial_ = serial;
    has_key_ = false;
    head_ = held_tail_ = tail_ = 0;
    attempts_ = {};
    number_.reset();
  }
  void set_key(std::string_view entry_key, std::uint64_t hash) {
    has_key_ = true;
    key_.assign(entry_key);
    hash_ = hash;
  }
  [[nodiscard]] std::uint32_t get_topic_index() const { return topic_index_; }
  [[nodiscard]] bool has_key() const { return has_key_; }
  /// These two are meaningful only if `has_key()`.
  [[nodiscard]] const std::string& get_key() const { return key_; }
  [[nodiscard]] std::uint64_t get_hash() const { return hash_; }
  [[nodiscard]] std::optional<std::string> get_entry_key() const {
    return has_key_ ? std::optional{key_} : std::nullopt;
  }
  /// Orders the shard's queues by age.
  [[nodiscard]] std::uint64_t get_serial() const { return serial_; }
  void set_serial(std::uint64_t serial) { serial_ = serial; }
  [[nodiscard]] std::size_t get_pool_index() const { return pool_index_; }
  void set_pool_index(std::size_t pool_index) { pool_index_ = pool_index; }
  /// A number is assigned when a record is first stored. It becomes the number of the entry.
  [[nodiscard]] bool has_number() const { return number_.has_value(); }
  [[nodiscard]] ledger::SequenceNumber get_number() const { return *number_; }
  void set_number(ledger::SequenceNumber number) { number_ = number; }

  // Phase: inactive -> queued -> calling [-> timed_out] -> inactive

  [[nodiscard]] bool is_inactive() const { return phase_ == Phase::inactive; }
  /// Whether a call is open and has not timed out.
  [[nodiscard]] bool is_calling() const { return phase_ == Phase::calling; }
  [[nodiscard]] bool is_timed_out() const { return phase_ == Phase::timed_out; }
  [[nodiscard]] bool has_open_call() const { return is_calling() || is_timed_out(); }
  void mark_inactive() { phase_ = Phase::inactive; }
  void mark_queued() { phase_ = Phase::queued; }
  void mark_timed_out() { phase_ = Phase::timed_out; }
  /// Requires that the head record is loaded.
  Delivery start_call(bool is_monitored, const HistoryPosition& start, Time deadline) {
    phase_ = Phase::calling;
    call_ = {
        .is_operator_retry = has_pending_retry(), .is_monitored = is_monitored, .start = start, .deadline = deadline};
    return {*head_record_, ++attempts_.call_count};
  }

  // Calls

  [[nodiscard]] const CallInfo& get_call() const { return call_; }
  void mark_as_probe(ProbeKind kind) { call_.probe = kind; }
  /// The open call's claim on the CallBudget. The dispatcher sets it.
  [[nodiscard]] const CallTicket& get_ticket() const { return ticket_; }
  void set_ticket(const CallTicket& ticket) { ticket_ = ticket; }

  [[nodiscard]] const Attempts& get_attempts() const { return attempts_; }
  void reset_attempts() { attempts_ = {}; }
  void count_failure(bool spends_attempt) { ++(spends_attempt ? attempts_.spent_count : attempts_.unspent_count); }
  void count_unreachable() { ++attempts_.unreachable_count; }
  void set_evidence(const FailureEvidence& evidence) { attempts_.evidence = evidence; }
  void set_probe_first(bool probe_first) { attempts_.probe_first = probe_first; }
  /// Sets `Attempts::deferred_at` unless it is set, and returns it.
  Time ensure_deferred_at(Time now) { return attempts_.deferred_at.emplace(attempts_.deferred_at.value_or(now)); }

  /// Null unless the queue is delayed for a wait that is not stored.
  [[nodiscard]] const DeferredWait* find_deferred_wait() const { return deferred_wait_.get(); }
  void set_deferred_wait(DeferredWait wait) { deferred_wait_ = std::make_unique<DeferredWait>(std::move(wait)); }
  void clear_deferred_wait() { deferred_wait_.reset(); }

  // Records

  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] std::uint64_t get_head() const { return head_; }
  [[nodiscard]] std::uint64_t get_held_tail() const { return held_tail_; }
  [[nodiscard]] std::uint64_t get_tail() const { return tail_; }
  [[nodiscard]] bool has_held_records() const { return head_ < held_tail_; }
  [[nodiscard]] std::uint64_t count_unheld_records() const { return tail_ - held_tail_; }
  [[nodiscard]] ledger::HeldRecordId get_slot(std::uint64_t index) const { return {*number_, index}; }
  [[nodiscard]] std::span<const UnfinishedRange> get_unfinished() const {
    return {unfinished_.data(), unfinished_.size()};
  }
  /// The stored size of the unfinished records.
  [[nodiscard]] std::size_t get_buffered_bytes() const { return buffered_bytes_; }

  [[nodiscard]] bool is_head_loaded() const { return head_record_.has_value(); }
  /// These three require `is_head_loaded()`.
  [[nodiscard]] const Delivery& get_head_record() const { return *head_record_; }
  /// The size of the head record's stored copy, or 0 if it has none.
  [[nodiscard]] std::size_t get_head_bytes() const { return head_bytes_; }
  /// Whether the head record is an imported one at which draining stops.
  [[nodiscard]] bool stops_at_head() const { return stops_at_head_; }
  void load_head(const RecordView& record, std::shared_ptr<const Origin> owner, std::size_t stored_bytes,
                 bool stops_draining);
  void unload_head() { head_record_.reset(); }
  /// The head record, which is unfinished, now has a stored copy.
  void mark_head_stored(std::size_t stored_bytes);

  /// Adds the record that `source` just returned to an empty queue, without copying it.
  void push_head(PartitionReader& source, const RecordView& record) {
    head_record_.emplace(record, source.get_batch_owner(), 1);
    head_bytes_ = 0;
    stops_at_head_ = false;
    unfinished_.push_back({&source, record.offset, 1});
    ++tail_;
  }
  /// Adds an unfinished record that has been stored at the index `get_tail()`.
  void push_stored(PartitionReader& source, Offset offset, std::size_t stored_bytes);
  /// Adds a record that goes straight to the ledger. Requires that all others are held.
  void push_held() { held_tail_ = ++tail_; }
  void pop_head() {
    ++head_;
    head_record_.reset();
  }
  /// The first unfinished record, at `partition` and `offset`, has been handled or held. Returns true if the records
  /// that were deferred in the source must now be read again.
  bool finish_record(Partition partition, Offset offset, std::size_t stored_bytes);
  void set_deferred_in_source(bool deferred) { deferred_in_source_ = deferred; }

  // The entry, which a parked or draining key has

  [[nodiscard]] bool has_entry() const { return entry_ != nullptr; }
  /// Requires `has_entry()`, as do the modifiers below. After a change, call `ChangeSet::mark_dirty`.
  [[nodiscard]] const ledger::Entry& get_entry() const { return *entry_; }
  [[nodiscard]] ledger::Entry& edit_entry() { return *entry_; }
  /// Whether the key is parked and not draining, so that its next call is a retry.
  [[nodiscard]] bool is_blocked() const { return entry_ && entry_->status != Status::draining; }
  [[nodiscard]] bool has_pending_retry() const { return entry_ && entry_->pending_retry; }
  void set_entry(ledger::Entry entry) { entry_ = std::make_unique<ledger::Entry>(std::move(entry)); }
  /// Initializes a new queue from a committed entry.
  void restore_entry(ledger::SequenceNumber number, ledger::Entry entry);
  /// Removes the entry, the number and the record range.
  void clear_entry();
  /// Copies the range of held records and the call count into the entry.
  void sync_entry();

  /// Requires `is_head_loaded()`.
  void record_reason(const Reason& reason, Time now);
  void schedule_retry(Time now, Duration delay);
  void stop_retrying(Status status);
  void unblock(Outcome outcome);
  /// Removes and returns the id of the operator's retry that awaits a result.
  std::optional<std::string> take_pending_retry() { return std::exchange(entry_->pending_retry, std::nullopt); }

  /// See HeldRecordSorter.
  [[nodiscard]] bool is_sorting() const { return entry_ && entry_->sort_range; }
  [[nodiscard]] bool needs_sort() const { return entry_ && (entry_->unsorted || entry_->sort_range); }
  /// Whether the index `get_held_tail()` is reserved for a sorted copy.
  [[nodiscard]] bool awaits_sorted_copy() const { return is_sorting() && held_tail_ < get_sorted_copies_end(); }
  /// Reserves an index for a copy of each record. Requires that all records are held.
  void begin_sort();
  void add_sorted_copy() { ++held_tail_; }

  // Commits

  /// Whether the entry has changed since the last commit began.
  [[nodiscard]] bool is_dirty() const { return dirty_; }
  /// Whether the only change is a pending retry, which ops does not show and need not be told of.
  [[nodiscard]] bool is_change_hidden() const { return change_hidden_; }
  /// Whether the queue has state that the committed ledger lacks, and so cannot be released.
  [[nodiscard]] bool has_uncommitted_changes() const { return dirty_ || committing_; }
  /// Whether no call may start until the commit in progress has ended.
  [[nodiscard]] bool is_suspended() const { return suspended_; }
  /// Returns false if the queue was dirty already.
  bool mark_dirty() {
    change_hidden_ = false;
    return !std::exchange(dirty_, true);
  }
  void hide_change() { change_hidden_ = true; }
  void suspend_until_committed() { suspended_ = true; }
  void begin_commit() {
    dirty_ = false;
    committing_ = true;
  }
  /// Returns whether the queue was suspended.
  bool end_commit() {
    committing_ = false;
    return std::exchange(suspended_, false);
  }

 private:
  enum class Phase : std::uint8_t {
    inactive,   ///< Parked, or about to be released.
    queued,     ///< In the ready queue, or delayed before it.
    calling,    ///< The handler has the head record.
    timed_out,  ///< The same, and the call has timed out.
  };

  [[nodiscard]] std::uint64_t get_sorted_copies_end() const {
    return entry_->sort_range->end + entry_->sort_range->size();
  }

  std::uint32_t topic_index_ = 0;
  Phase phase_ = Phase::inactive;
  bool has_key_ = false;
  bool dirty_ = false;
  bool change_hidden_ = false;
  bool committing_ = false;
  bool suspended_ = false;
  bool stops_at_head_ = false;
  /// True if further records of the key were left in the source.
  bool deferred_in_source_ = false;
  std::string key_;
  std::uint64_t hash_ = 0;
  std::size_t pool_index_ = 0;
  std::uint64_t serial_ = 0;

  std::optional<Delivery> head_record_;
  std::size_t head_bytes_ = 0;
  std::optional<ledger::SequenceNumber> number_;
  std::uint64_t head_ = 0;
  std::uint64_t held_tail_ = 0;
  std::uint64_t tail_ = 0;
  boost::container::small_vector<UnfinishedRange, 1> unfinished_;
  std::size_t buffered_bytes_ = 0;

  Attempts attempts_;
  CallInfo call_;
  CallTicket ticket_;
  std::unique_ptr<DeferredWait> deferred_wait_;
  std::unique_ptr<ledger::Entry> entry_;
};

}  // namespace layby::subscription
