#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/formats/formats.hpp"
#include "ops/leader/aggregate.hpp"
#include "ops/view/view.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

inline SubscriptionId get_sample_subscription() { return {"orders", "charge"}; }
inline constexpr Time base_time{std::chrono::hours{500'000}};

inline Stamp make_stamp(std::int64_t sequence, std::int64_t term = 1) { return {Term{term}, sequence}; }

/// Parking `number` of layby's own ledger, with the key "key-NUMBER".
inline ParkedView make_parked_view(std::uint64_t number, std::int64_t sequence = 1,
                                   const SubscriptionId& subscription = get_sample_subscription()) {
  return {.subscription = subscription,
          .ref = {"payments", "key-" + std::to_string(number), Parking{"first-ledger", 0, number}},
          .first_reason = "bank is down",
          .reason = "bank is down",
          .failed_at = base_time + Duration{number},
          .last_failed_at = base_time + Duration{number},
          .tail = 3,
          .stamp = make_stamp(sequence)};
}

inline std::string get_entry_id(const ParkedView& view) { return parked_id(view.subscription, view.ref); }

inline Resolution make_resolution(const ParkedView& view, Outcome outcome) {
  return {.subscription = view.subscription,
          .ref = view.ref,
          .outcome = outcome,
          .failed_at = view.failed_at,
          .resolved_at = base_time + 1h,
          .reason = view.reason,
          .stamp = view.stamp ? std::optional{make_stamp(view.stamp->sequence + 1)} : std::nullopt};
}

inline Action make_action(const ParkedView& view, std::string id, Action::Kind kind = Action::Kind::retry) {
  return {std::move(id), kind, view.subscription, view.ref, view.head, view.tail, {}, "on-call", "fixed"};
}

inline Answer make_answer(const Action& action, Answer::Result result, std::int64_t sequence, Partition shard = 0) {
  return {action.id, action.subscription, shard, action.ref, result, "as asked", base_time, make_stamp(sequence)};
}

inline ShardSummary make_summary(std::int64_t sequence,
                                 const SubscriptionId& subscription = get_sample_subscription()) {
  return {.subscription = subscription,
          .ledger = "first-ledger",
          .owner = "node-a",
          .stamp = make_stamp(sequence),
          .interval = 30s};
}

/// An aggregate and a view, joined through the log's stored format.
class AggregateHarness {
 public:
  template <class Decide>
  WriteBatch run_batch(Decide decide) {
    Aggregate aggregate{view, now};
    decide(aggregate);
    std::vector<LogRecord> records;
    const auto append_change = [&](const Change& change) {
      const Record record = to_record(change, Topics{{}, "ops"});
      log[*record.key] = *record.value;
      records.emplace_back(*decode_change(*record.value));
    };
    for (const Change& change : aggregate.get_batch().changes) append_change(change);
    for (const auto& [key, total] : aggregate.get_batch().totals) append_change(total);
    for (const std::string& key : aggregate.get_batch().removed_keys) {
      log.erase(key);
      records.emplace_back(key);
    }
    view.apply_records(records, view.get_position() + std::ssize(records));
    return aggregate.get_batch();
  }

  /// Handles the inputs as one batch, and returns how many records that adds to the log.
  template <class... Inputs>
  std::size_t handle_inputs(const Inputs&... inputs) {
    return run_batch([&](Aggregate& aggregate) { (aggregate.handle(inputs), ...); }).changes.size();
  }

  WriteBatch request_action(const Action& action, const Route& route = {}, std::uint64_t stay = 0) {
    return run_batch([&](Aggregate& aggregate) { aggregate.handle(Request{action, stay}, route); });
  }

  [[nodiscard]] Entry get_entry(const ParkedView& parked_view) const {
    return view.find_entry(get_entry_id(parked_view)).value();
  }
  [[nodiscard]] std::string get_outcome(const ParkedView& parked_view) const {
    return get_entry(parked_view).is_open() ? "open" : get_outcome_name(get_entry(parked_view).resolution->outcome);
  }

  /// The compacted log.
  std::map<std::string, std::string> log;
  View view;
  Time now = base_time;
};

}  // namespace layby::ops
