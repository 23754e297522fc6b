#include "checker/checker.hpp"

#include <algorithm>
#include <format>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

#include "checker/history_index.hpp"

namespace layby::checker {

BOOST_DESCRIBE_ENUM(Rule, record_lost, copy_damaged, copy_left_behind, out_of_order, calls_overlap, delivered_again,
                    delivered_after_skip, unknown_record, stalled, healthy_key_waited, healthy_key_parked, wait_ignored,
                    outage_parked_keys, outage_spent_retry, deposed_write, term_shared, emitted_wrongly, view_differs,
                    outcome_untrue, state_untrue, answer_untrue, action_hit_wrong_target, action_repeated,
                    action_unanswered)

std::string_view get_rule_name(Rule rule) { return boost::describe::enum_to_string(rule, "unknown"); }

std::string CheckResult::format() const {
  std::string lines;
  for (const auto& [rule, violations] : violations) {
    const std::string label = std::format("promise {}, {}", get_promise_number(rule), get_rule_name(rule));
    for (const std::string& example : violations.examples) lines += std::format("{}: {}\n", label, example);
    if (const std::size_t more = violations.count - violations.examples.size(); more > 0) {
      lines += std::format("{}: and {} more\n", label, more);
    }
  }
  return lines;
}

CheckResult check_history(const History& history) {
  HistoryIndex history_index{history};
  replay_ledger(history_index);
  check_calls(history_index);
  check_retry_policy(history_index);
  check_emitted(history_index);
  check_actions(history_index);
  check_ops(history_index);

  auto& seen = history_index.result.counts;
  seen["records"] = history_index.traces.size();
  seen["calls"] = history.calls.size();
  seen["parkings"] = history_index.entries.size();
  seen["records held"] =
      std::ranges::count_if(history_index.traces, [](const RecordTrace& trace) { return trace.slot.has_value(); });
  seen["records held at the end"] = std::ranges::count(history_index.traces, true, &RecordTrace::held_at_end);
  seen["records archived"] = history.stored.archive.size();
  seen["records emitted"] = history.stored.emitted.size();
  seen["actions"] = history.actions.size();
  seen["ops reports"] = history.ops.size();
  return std::move(history_index.result);
}

}  // namespace layby::checker
