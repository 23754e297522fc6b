#pragma once

#include <sched.h>

namespace layby::core {

/// Changes the calling thread from SCHED_OTHER to SCHED_BATCH, so that it preempts no running thread when it wakes. Its
/// CPU share is unchanged. New threads and child processes inherit the policy. Any other policy is kept.
inline void set_batch_scheduling() {
  const sched_param priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &priority);
}

}  // namespace layby::core
