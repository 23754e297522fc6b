// What handlers saw and emitted. A deposed owner's call may land at any time, so calls are checked within their terms.

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

#include "checker/history_index.hpp"

namespace layby::checker {
namespace {

struct Step {
  const Call* call = nullptr;
  const RecordTrace* trace = nullptr;
  /// The record's index in its aggregate.
  std::size_t index = 0;
};

bool was_skipped_by(const HistoryIndex& history_index, const RecordTrace& trace, Instant time) {
  if (trace.skipped == nullptr) return false;
  const SentAction* skip = history_index.find_action(trace.skipped->action);
  return skip == nullptr || skip->first_sent <= time;
}

/// Whether the record `earlier` had succeeded when `call` began for the record `trace` of the same key.
bool has_succeeded_before(const RecordTrace& earlier, const RecordTrace& trace, const Call& call) {
  // Another shard does not repeat `call` if `earlier` is delivered again, so only its last term counts.
  Term last_term{};
  for (const Call* earlier_call : earlier.calls) last_term = std::max(last_term, earlier_call->term);
  return std::ranges::any_of(earlier.calls, [&](const Call* earlier_call) {
    if (!earlier_call->returned_ok() || *earlier_call->ended > call.began) return false;
    if (earlier.shard != trace.shard) return earlier_call->succeeded() && earlier_call->term == last_term;
    // An owner may learn of a refused output only from its commit, which ends its term.
    return earlier_call->output_refused ? earlier_call->term == call.term : earlier_call->term <= call.term;
  });
}

void check_call_order(HistoryIndex& history_index, const RecordTrace& trace, const Call& call) {
  // A skip does not imply that the records before it are finished: they can be parked in another shard.
  const RecordTrace* earlier = trace.previous;
  while (earlier != nullptr && was_skipped_by(history_index, *earlier, call.began)) earlier = earlier->previous;
  if (earlier == nullptr || has_succeeded_before(*earlier, trace, call)) return;
  history_index.report(Rule::out_of_order, "term {} delivered {} before {} had succeeded or was skipped",
                       call.term.value, history_index.describe(trace), history_index.describe(*earlier));
}

void check_commit_order(HistoryIndex& history_index, std::span<const RecordTrace* const> fates) {
  const RecordTrace* held = nullptr;
  for (const RecordTrace* trace : fates) {
    if (held != nullptr && trace->finished_in && trace->skipped == nullptr) {
      history_index.report(Rule::out_of_order, "{} is finished, and {} is still held", history_index.describe(*trace),
                           history_index.describe(*held));
    }
    if (held == nullptr && trace->held_at_end) held = trace;
    if (trace->previous != nullptr && trace->previous->shard != trace->shard) {
      ++history_index.result
            .counts[held != nullptr && held != trace ? "parked keys that changed shard" : "keys that changed shard"];
    }
  }
}

void check_call(HistoryIndex& history_index, const RecordTrace& trace, const Call& call) {
  check_call_order(history_index, trace, call);
  if (!trace.finished_in) return;
  const SentAction* skip = trace.skipped != nullptr ? history_index.find_action(trace.skipped->action) : nullptr;
  const bool after_answer = skip != nullptr && skip->result && skip->answered < call.began && !call.abandoned;
  if (call.term > *trace.finished_in || (call.term == *trace.finished_in && after_answer)) {
    history_index.report(trace.skipped != nullptr ? Rule::delivered_after_skip : Rule::delivered_again,
                         "term {} delivered {}, which term {} had finished", call.term.value,
                         history_index.describe(trace), trace.finished_in->value);
  }
}

void check_payload(HistoryIndex& history_index, const RecordTrace& trace) {
  const Call* last_success = nullptr;
  for (const Call* call : trace.calls) {
    if (!call->digest) continue;
    if (!trace.replaced && call->digest != trace.source->digest) {
      history_index.report(Rule::copy_damaged, "term {} delivered {} with other bytes", call->term.value,
                           history_index.describe(trace));
    }
    if (call->succeeded() && (last_success == nullptr || call->term >= last_success->term)) last_success = call;
  }
  if (trace.replaced && trace.finished_in && trace.skipped == nullptr && last_success != nullptr &&
      last_success->digest == trace.source->digest) {
    history_index.report(Rule::delivered_after_skip, "{} was replaced, and was handled as it was before",
                         history_index.describe(trace));
  }
}

/// Two calls for one aggregate that follow each other in one term.
void check_consecutive_calls(HistoryIndex& history_index, const Step& earlier, const Step& later) {
  const auto term = later.call->term.value;
  if (later.trace == earlier.trace && earlier.call->succeeded()) {
    history_index.report(Rule::delivered_again, "term {} delivered {} after its success", term,
                         history_index.describe(*later.trace));
  } else if (later.index < earlier.index) {
    history_index.report(Rule::out_of_order, "term {} went back to {}", term, history_index.describe(*later.trace));
  } else if (later.index > earlier.index && earlier.trace->skipped == nullptr &&
             std::ranges::none_of(earlier.trace->calls, [&](const Call* call) {
               return call->returned_ok() && call->term == later.call->term;
             })) {
    history_index.report(Rule::out_of_order, "term {} went on past {}, which had failed", term,
                         history_index.describe(*earlier.trace));
  }
}

/// `steps` are the calls of one shard for one aggregate.
void check_steps(HistoryIndex& history_index, std::vector<Step>& steps) {
  std::ranges::stable_sort(steps, {}, [](const Step& step) { return step.call->began; });

  std::map<Term, Step> last_of_term;
  std::map<int, Step> last_of_node;
  const auto still_open = [](const Step& earlier, const Step& later) {
    return earlier.call != nullptr && earlier.call->ended.value_or(Instant::max()) > later.call->began;
  };
  for (const Step& step : steps) {
    const Step in_term = std::exchange(last_of_term[step.call->term], step);
    const Step on_node = step.call->node == 0 ? Step{} : std::exchange(last_of_node[step.call->node], step);
    if (still_open(in_term, step) || still_open(on_node, step)) {
      history_index.report(Rule::calls_overlap, "term {} delivered {} while its owner had a call open for that key",
                           step.call->term.value, history_index.describe(*step.trace));
    } else if (in_term.call != nullptr) {
      check_consecutive_calls(history_index, in_term, step);
    }
    if (last_of_term.rbegin()->first > step.call->term) ++history_index.result.counts["late calls of deposed owners"];
  }
}

void check_aggregate(HistoryIndex& history_index, std::span<const RecordTrace* const> fates) {
  std::map<Partition, std::vector<Step>> steps_by_shard;
  for (std::size_t index = 0; index < fates.size(); ++index) {
    const RecordTrace* trace = fates[index];
    check_payload(history_index, *trace);
    for (const Call* call : trace->calls) {
      check_call(history_index, *trace, *call);
      if (!call->abandoned) steps_by_shard[trace->shard].push_back({call, trace, index});
    }
  }
  for (auto& [shard, steps] : steps_by_shard) check_steps(history_index, steps);
}

void check_waiting(HistoryIndex& history_index, std::span<const RecordTrace* const> fates) {
  Instant free_at{};
  for (const RecordTrace* trace : fates) {
    const auto failed = [](const Call* call) { return !call->succeeded(); };
    if (trace->calls.empty()) return;
    const Instant due = std::max<Instant>(free_at, trace->source->produced);
    const Instant began = trace->calls.front()->began;
    for (const FaultFreePeriod& period : history_index.history.fault_free_periods) {
      if (due < period.from || due + period.max_wait > period.to) continue;
      ++history_index.result.counts["healthy records timed"];
      if (began <= due + period.max_wait) continue;
      history_index.report(Rule::healthy_key_waited, "{} waited {} ms for its call", history_index.describe(*trace),
                           std::chrono::floor<Duration>(began - due).count());
    }
    // A call that succeeded may still have timed out, and so have parked its key.
    if (trace->slot || std::ranges::any_of(trace->calls, failed)) return;
    for (const Call* call : trace->calls) free_at = std::max(free_at, *call->ended);
  }
}

}  // namespace

void check_calls(HistoryIndex& history_index) {
  for (const auto& fates : history_index.aggregates) {
    check_aggregate(history_index, fates);
    check_commit_order(history_index, fates);
    check_waiting(history_index, fates);
  }
  const auto succeeded = [](const Call* call) { return call->succeeded(); };
  history_index.result.counts["records that succeeded twice"] = std::ranges::count_if(
      history_index.traces,
      [&](const RecordTrace& trace) { return std::ranges::count_if(trace.calls, succeeded) > 1; });

  const auto shards = static_cast<Partition>(std::max<std::size_t>(history_index.history.stored.ledger.size(), 1));
  std::map<std::pair<Partition, Term>, int> owners;
  for (const Call& call : history_index.history.calls) {
    if (call.node == 0) continue;
    const Partition shard = call.position.partition % shards;
    if (const int owner = owners.try_emplace({shard, call.term}, call.node).first->second; owner != call.node) {
      history_index.report(Rule::term_shared, "the nodes {} and {} both had term {} of shard {}", owner, call.node,
                           call.term.value, shard);
    }
  }
}

void check_emitted(HistoryIndex& history_index) {
  if (!history_index.history.output) return;
  std::vector<int> counts(history_index.traces.size());
  for (const EmittedRecord& emitted : history_index.history.stored.emitted) {
    const RecordTrace* trace = history_index.find_trace(emitted.position, "emitted");
    if (trace == nullptr) continue;
    ++counts[trace - history_index.traces.data()];
    const auto is_its_call = [&](const Call* call) { return call->succeeded() && call->term == emitted.term; };
    if (std::ranges::none_of(trace->calls, is_its_call) || emitted.term > trace->finished_in) {
      history_index.report(Rule::emitted_wrongly, "term {} emitted for {}, and did not finish it", emitted.term.value,
                           history_index.describe(*trace));
    }
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const RecordTrace& trace = history_index.traces[i];
    if (const int expected = trace.finished_in && trace.skipped == nullptr ? 1 : 0; counts[i] != expected) {
      history_index.report(Rule::emitted_wrongly, "{} has {} emitted records, not {}", history_index.describe(trace),
                           counts[i], expected);
    }
  }
}

}  // namespace layby::checker
