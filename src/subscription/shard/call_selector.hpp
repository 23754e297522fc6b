#pragma once

#include <optional>

#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call.hpp"
#include "subscription/shard/call_allowance.hpp"
#include "subscription/shard/call_starter.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/prober.hpp"
#include "subscription/shard/record_admitter.hpp"

namespace layby::subscription {

/// Selects the key of a shard's next call: a probe during an outage, and otherwise a ready key or a new record. Guarded
/// by the shard's lock.
class CallSelector {
 public:
  CallSelector(const CachedClock& clock, const Breaker& breaker, KeyScheduler& scheduler, RecordAdmitter& admitter,
               Prober& prober, CallStarter& starter)
      : clock_(clock),
        breaker_(breaker),
        scheduler_(scheduler),
        admitter_(admitter),
        prober_(prober),
        starter_(starter) {}

  /// Does a bounded amount of work, and sets `call` if it starts one.
  StepResult start_next_call(const CallAllowance& allowance, std::optional<Call>& call);

 private:
  StepResult start_probe(const CallAllowance& allowance, std::optional<Call>& call);
  RecordAdmitter::Admission select_queue(const CallAllowance& allowance);

  const CachedClock& clock_;
  const Breaker& breaker_;
  KeyScheduler& scheduler_;
  RecordAdmitter& admitter_;
  Prober& prober_;
  CallStarter& starter_;

  unsigned round_robin_index_ = 0;
};

}  // namespace layby::subscription
