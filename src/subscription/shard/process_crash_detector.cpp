#include "subscription/shard/process_crash_detector.hpp"

#include <utility>

namespace layby::subscription {
namespace {

// The number of strides after which their size grows, and after which isolation ends.
constexpr int single_strides_end = 128;
constexpr int small_strides_end = single_strides_end + 64;
constexpr int large_strides_end = small_strides_end + 64;

bool is_suspect(const std::optional<ledger::CrashSuspect>& suspect, const Delivery& delivery) {
  return suspect && suspect->offset == delivery.offset() && suspect->partition == delivery.partition() &&
         suspect->topic == delivery.topic();
}

}  // namespace

void discount_local_restart(ledger::Checkpoint& checkpoint) {
  checkpoint.suspect.reset();
  // ProcessCrashDetector adds one crash for a checkpoint that is not clean.
  if (checkpoint.crash_count == 0) {
    checkpoint.clean_shutdown = true;
  } else {
    --checkpoint.crash_count;
  }
}

ProcessCrashDetector::ProcessCrashDetector(const ledger::Checkpoint& checkpoint, SuspectLock& suspect_lock)
    : suspect_lock_(suspect_lock), crash_count_(checkpoint.clean_shutdown ? 0 : checkpoint.crash_count + 1) {
  if (is_isolating()) previous_suspect_ = checkpoint.suspect;
}

int ProcessCrashDetector::get_stride() const {
  if (stride_count_ < single_strides_end) return 1;
  return stride_count_ < small_strides_end ? 64 : 4096;
}

ProcessCrashDetector::Decision ProcessCrashDetector::decide_call(const Delivery& delivery, int open_call_count) {
  if (!is_isolating()) return Decision::call;
  if (needs_commit_ || committing_) return Decision::wait;
  if (suspect_ && open_call_count > 0) return Decision::wait;
  if (remaining_call_count_ > 0 && (!suspect_ || is_suspect(suspect_, delivery))) return Decision::call;
  if (get_stride() == 1) return select_suspect(delivery);

  remaining_call_count_ = get_stride();
  suspect_.reset();
  needs_commit_ = true;
  if (++stride_count_ > large_strides_end) reset();
  return Decision::wait;
}

ProcessCrashDetector::Decision ProcessCrashDetector::select_suspect(const Delivery& delivery) {
  const int previous_call_count = is_suspect(previous_suspect_, delivery) ? previous_suspect_->call_count : 0;
  if (previous_call_count >= 2) {
    reset();
    return Decision::causes_crash;
  }
  if (previous_call_count > 0) {
    if (!holds_suspect_lock_ && suspect_lock_.test_and_set()) return Decision::wait;
    holds_suspect_lock_ = true;
    previous_suspect_.reset();
  }
  suspect_ = {delivery.topic(), delivery.partition(), delivery.offset(), previous_call_count + 1};
  remaining_call_count_ = 1;
  needs_commit_ = true;
  ++stride_count_;
  return Decision::wait;
}

bool ProcessCrashDetector::record_call_start() {
  if (is_isolating()) --remaining_call_count_;
  if (monitors_new_calls_) ++monitored_call_count_;
  return monitors_new_calls_;
}

void ProcessCrashDetector::record_call_end() {
  --monitored_call_count_;
  made_progress_ = true;
  suspect_.reset();
  if (holds_suspect_lock_) needs_commit_ = true;
}

void ProcessCrashDetector::write(ledger::Checkpoint& checkpoint) {
  // The records that were unfinished at the crash are called first. Once those calls have ended, none caused it.
  if (is_active() && !is_isolating() && made_progress_) {
    monitors_new_calls_ = false;
    if (monitored_call_count_ == 0) reset();
  }
  checkpoint.crash_count = crash_count_;
  checkpoint.suspect = suspect_ ? suspect_ : previous_suspect_;
  committing_ = std::exchange(needs_commit_, false);
}

void ProcessCrashDetector::finish_commit() {
  committing_ = false;
  if (!needs_commit_ && (!suspect_ || suspect_->call_count < 2)) release_suspect_lock();
}

void ProcessCrashDetector::reset() {
  crash_count_ = 0;
  suspect_.reset();
  previous_suspect_.reset();
  needs_commit_ = true;
}

void ProcessCrashDetector::release_suspect_lock() {
  if (std::exchange(holds_suspect_lock_, false)) suspect_lock_.clear();
}

}  // namespace layby::subscription
