#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "layby/delivery.hpp"
#include "ledger/formats.hpp"

namespace layby::subscription {

/// Set by the one shard of a process that is calling a suspect for the second time, so that a crash is attributed to
/// no other shard's suspect.
using SuspectLock = std::atomic_flag;

/// Adjusts a `checkpoint` that this process wrote, so that the end of its term counts as no crash. Earlier crashes
/// still count: otherwise a failed commit after each crash would keep restarting the search.
void discount_local_restart(ledger::Checkpoint& checkpoint);

/// Finds the record whose call keeps crashing the process. Guarded by the shard's lock.
///
/// After two unclean stops with no progress between them, it limits the calls between commits: first to one, whose
/// record is stored in the checkpoint as the suspect, then to larger strides. A crash in a large stride leaves the next
/// owner close enough to reach the record in a smaller one. A record that was the suspect twice and never finished is
/// the cause.
class ProcessCrashDetector {
 public:
  enum class Decision : std::uint8_t { call, wait, causes_crash };

  ProcessCrashDetector(const ledger::Checkpoint& checkpoint, SuspectLock& suspect_lock);
  ProcessCrashDetector(const ProcessCrashDetector&) = delete;
  ProcessCrashDetector& operator=(const ProcessCrashDetector&) = delete;
  ~ProcessCrashDetector() { release_suspect_lock(); }

  /// While this is false, calls need not be reported.
  [[nodiscard]] bool is_active() const { return crash_count_ > 0; }
  [[nodiscard]] bool needs_commit() const { return needs_commit_; }

  /// After `Decision::wait`, the next `delivery` must be the same record.
  Decision decide_call(const Delivery& delivery, int open_call_count);
  /// Returns whether `record_call_end` must be called for this call.
  bool record_call_start();
  void record_call_end();
  /// Clears the crash count and the suspect.
  void reset();

  void write(ledger::Checkpoint& checkpoint);
  void finish_commit();

 private:
  [[nodiscard]] bool is_isolating() const { return crash_count_ >= 2; }
  [[nodiscard]] int get_stride() const;
  Decision select_suspect(const Delivery& delivery);
  void release_suspect_lock();

  SuspectLock& suspect_lock_;
  bool holds_suspect_lock_ = false;
  int crash_count_;
  /// From the previous owner's checkpoint.
  std::optional<ledger::CrashSuspect> previous_suspect_;
  std::optional<ledger::CrashSuspect> suspect_;
  bool needs_commit_ = false;
  bool committing_ = false;
  int stride_count_ = 0;
  int remaining_call_count_ = 0;
  int monitored_call_count_ = 0;
  bool made_progress_ = false;
  bool monitors_new_calls_ = true;
};

}  // namespace layby::subscription
