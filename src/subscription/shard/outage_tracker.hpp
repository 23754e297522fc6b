#pragma once

#include <cstdint>

#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/prober.hpp"

namespace layby::subscription {

/// Applies events to the Breaker, and propagates each change of its state to the Prober and to the shard's summary.
/// Guarded by the shard's lock.
class OutageTracker {
 public:
  OutageTracker(const CachedClock& clock, const KeyTable& keys, Breaker& breaker, Prober& prober, ChangeSet& changes)
      : clock_(clock), keys_(keys), breaker_(breaker), prober_(prober), changes_(changes) {}

  /// Opens or closes the breaker according to what other shards have observed.
  void follow_history() {
    if (breaker_.may_be_outdated()) update_breaker([&] { breaker_.follow_history(clock_.now()); });
  }
  void record_success(const HistoryPosition& call_start) {
    update_breaker([&] { breaker_.record_success(call_start, clock_.now()); });
  }
  void record_failure(const Verdict& verdict, const Reason& reason, const Breaker::FailedCall& call) {
    update_breaker([&] { breaker_.record_failure(verdict, reason, call, clock_.now()); });
    if (verdict.kind != Verdict::Kind::reject && verdict.wait > Duration::zero()) prober_.cancel_sweep();
  }
  /// The handler's readiness check has passed. Without a record to probe with, that ends an `unreachable` outage.
  void record_handler_ready(bool has_record_to_probe) {
    prober_.make_probe_due();
    if (breaker_.get_state() != Breaker::State::unreachable || has_record_to_probe) return;
    update_breaker([&] { breaker_.close(clock_.now()); });
  }
  /// For an operator's `resume`.
  void end_outage() {
    update_breaker([&] { breaker_.resume(clock_.now()); });
  }

  /// Whether `queue` was created before the breaker last left the state `failing`.
  [[nodiscard]] bool predates_recovery(const KeyQueue& queue) const { return queue.get_serial() < recovery_serial_; }

 private:
  template <class Update>
  void update_breaker(const Update& update) {
    const Breaker::State previous_state = breaker_.get_state();
    const std::uint64_t previous_open_count = breaker_.get_open_count();
    update();
    if (breaker_.get_open_count() != previous_open_count) prober_.begin_outage();
    if (breaker_.get_state() == previous_state) return;
    if (previous_state == Breaker::State::failing) recovery_serial_ = keys_.get_next_serial();
    changes_.mark_summary_changed();
    changes_.request_commit(CommitUrgency::normal);
  }

  const CachedClock& clock_;
  const KeyTable& keys_;
  Breaker& breaker_;
  Prober& prober_;
  ChangeSet& changes_;

  std::uint64_t recovery_serial_ = 0;
};

}  // namespace layby::subscription
