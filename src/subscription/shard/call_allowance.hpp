#pragma once

#include <list>
#include <optional>

#include "layby/clock.hpp"
#include "subscription/shard/probe_timer.hpp"

/// The values that the CallBudget and a shard exchange.
namespace layby::subscription {

/// Which kinds of call a shard may start now.
struct CallAllowance {
  bool scheduled_retry = true;
  bool operator_retry = true;
  /// If set, only a probe may start, when this timer is due.
  ProbeTimer* probe_timer = nullptr;
  /// False while a batch of calls is being filled. Reading then stops at a record whose key has an open call, since
  /// that call is about to end and the record need not be copied.
  bool read_ahead = true;
  /// The time from which a call's timeout runs. By default, that of the shard's last tick.
  std::optional<Time> started_at{};
};

/// The open calls that started between two ticks. Sharing one start time saves a clock reading for each call.
struct CallGroup {
  Time started_at;
  int call_count = 0;
  int retry_count = 0;
  bool released = false;
};

/// One open call's claim on the budget.
struct CallTicket {
  std::list<CallGroup>::iterator group{};
  bool is_retry = false;
  bool is_probe = false;
};

}  // namespace layby::subscription
