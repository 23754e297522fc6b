// What may follow from a failed call: which keys park, when they are called again, and which retries count.

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "checker/history_index.hpp"

namespace layby::checker {
namespace {

using namespace std::chrono_literals;

/// A shorter wait may end while the node still holds it in memory to rule out an outage.
constexpr Duration min_stored_wait = 1500ms;

/// Allows for a node whose clock is 5% fast and has a resolution of 1 ms.
Instant get_earliest_repeat(const Call& call) { return *call.ended + call.wait * 95 / 100 - 2ms; }

bool may_target_key(const HistoryIndex& history_index, const SentAction& action, const SourceRecord& source) {
  if (action.entry.empty()) return action.kind == Action::Kind::resume;
  const auto entry_trace = history_index.entries.find(action.entry);
  if (entry_trace == history_index.entries.end() || !entry_trace->second.entry) return true;
  return entry_trace->second.entry->key ==
         (source.key ? std::optional{ledger::make_entry_key(*source.key)} : std::nullopt);
}

/// Whether an operator's action can have ended the wait of `call` before `repeat` began.
bool was_wait_cancelled(const HistoryIndex& history_index, const RecordTrace& trace, const Call& call,
                        const Call& repeat) {
  return std::ranges::any_of(history_index.history.actions, [&](const SentAction& action) {
    const bool overlaps = action.first_sent <= repeat.began && (!action.result || action.answered >= call.began);
    // A retry whose call was lost in a crash is refused afterwards if a skip then takes its record.
    const bool may_have_acted = action.result != Answer::Result::refused || action.kind == Action::Kind::retry;
    return overlaps && may_have_acted && may_target_key(history_index, action, *trace.source);
  });
}

void check_wait(HistoryIndex& history_index, const RecordTrace& trace, const Call& call, bool is_committed) {
  ++history_index.result.counts["waits chosen by the handler"];
  for (const Call* repeat : trace.calls) {
    if (repeat == &call || repeat->began < *call.ended || repeat->term < call.term) continue;
    if (repeat->term > call.term) {
      if (!is_committed || (repeat->node != call.node && !history_index.history.clocks_synchronized)) return;
      ++history_index.result.counts["waits that outlasted their term"];
    }
    if (repeat->began < get_earliest_repeat(call) && !was_wait_cancelled(history_index, trace, call, *repeat)) {
      history_index.report(Rule::wait_ignored, "term {} delivered {} after {} ms of a wait of {} ms from term {}",
                           repeat->term.value, history_index.describe(trace),
                           std::chrono::floor<Duration>(repeat->began - *call.ended).count(), call.wait.count(),
                           call.term.value);
    }
    return;
  }
}

void check_waits(HistoryIndex& history_index) {
  std::unordered_set<std::string_view> committed_reasons;
  for (const EntryWrite& write : history_index.entry_writes) committed_reasons.insert(write.reason);

  for (const RecordTrace& trace : history_index.traces) {
    for (const Call* call : trace.calls) {
      if (!call->ended || call->wait <= 0ms) continue;
      const bool is_committed = committed_reasons.contains(call->reason);
      check_wait(history_index, trace, *call, is_committed);
      const auto contains_call = [&](const FaultFreePeriod& period) {
        return period.from <= call->began && *call->ended <= period.to;
      };
      if (!is_committed && call->wait >= min_stored_wait &&
          std::ranges::any_of(history_index.history.fault_free_periods, contains_call)) {
        history_index.report(Rule::wait_ignored, "no entry shows the wait of {} ms for {}", call->wait.count(),
                             history_index.describe(trace));
      }
    }
  }
}

/// A frozen or crashing process can get a timeout or a crash verdict for a record whose calls all succeed.
bool is_verdict_of_node(std::string_view reason) {
  return reason.starts_with("no answer within") || reason.starts_with("the process died");
}

void check_blocked_records(HistoryIndex& history_index) {
  std::unordered_set<const RecordTrace*> checked;
  for (const EntryWrite& write : history_index.entry_writes) {
    if (write.status == Status::draining || is_verdict_of_node(write.reason)) continue;
    const RecordTrace* trace = history_index.find_trace(write.failed_record, "parked");
    if (trace != nullptr && checked.insert(trace).second && std::ranges::all_of(trace->calls, &Call::succeeded)) {
      history_index.report(Rule::healthy_key_parked, "{} never failed, and was parked with the reason '{}'",
                           history_index.describe(*trace), write.reason);
    }
  }
}

void check_outage(HistoryIndex& history_index, const HandlerOutage& outage) {
  ++history_index.result.counts["handler outages"];
  int parked_key_count = 0;
  for (const EntryWrite& write : history_index.entry_writes) {
    if (write.shard != outage.shard || write.offset < outage.begin || write.offset >= outage.end) continue;
    if (write.is_first_version) ++parked_key_count;
    if (write.spent_retry && write.offset >= outage.detected) {
      history_index.report(Rule::outage_spent_retry, "ledger offset {} of shard {} spends a retry during an outage",
                           write.offset, write.shard);
    }
  }
  if (parked_key_count > outage.max_parked_keys) {
    history_index.report(Rule::outage_parked_keys, "shard {} parked {} keys during an outage; max_parked_keys={}",
                         outage.shard, parked_key_count, outage.max_parked_keys);
  }
}

}  // namespace

void check_retry_policy(HistoryIndex& history_index) {
  check_waits(history_index);
  check_blocked_records(history_index);
  for (const HandlerOutage& outage : history_index.history.outages) check_outage(history_index, outage);
}

}  // namespace layby::checker
