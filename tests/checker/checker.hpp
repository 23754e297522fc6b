#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "checker/history.hpp"

namespace layby::checker {

/// Violations of the promises. A value divided by 10 is the promise's number.
enum class Rule {
  record_lost = 10,  ///< A checkpoint passed a record that was neither handled, held nor archived.
  copy_damaged,      ///< A held, archived or delivered copy is missing, or differs from its source.
  copy_left_behind,  ///< The held topic keeps a record that no entry holds.
  out_of_order = 20,
  calls_overlap,
  delivered_again,  ///< After its owner received its success, or a commit finished it.
  delivered_after_skip,
  unknown_record,  ///< No source has what was delivered, held, archived or emitted.
  stalled = 30,    ///< In the end, a record is neither finished nor held, or an entry that could drain has not.
  healthy_key_waited,
  healthy_key_parked,  ///< An entry is blocked on a record that never failed.
  wait_ignored,        ///< A wait that the handler chose was cut short, or was not stored.
  outage_parked_keys,
  outage_spent_retry,
  deposed_write = 40,  ///< The ledger's stamps go back.
  term_shared,
  emitted_wrongly,  ///< Not exactly once, or by a call that was not the one committed.
  view_differs = 50,
  outcome_untrue,
  state_untrue,
  answer_untrue = 60,
  action_hit_wrong_target,  ///< It affected records that the operator had not seen, or no operator sent it.
  action_repeated,
  action_unanswered,
};

std::string_view get_rule_name(Rule rule);
inline int get_promise_number(Rule rule) { return static_cast<int>(rule) / 10; }

struct Violations {
  std::size_t count = 0;
  /// The first few.
  std::vector<std::string> examples{};
};

struct CheckResult {
  std::map<Rule, Violations> violations{};
  /// What was checked, such as "records held", so that a test can reject a run that did no work.
  std::map<std::string, std::size_t> counts{};

  [[nodiscard]] bool passed() const { return violations.empty(); }
  /// A line for each example.
  [[nodiscard]] std::string format() const;
};

/// Checks a quiescent history: the faults and the producers have stopped, and the service and ops have had
/// time to catch up. Keys may still be parked. Throws FormatError if the ledger does not decode.
CheckResult check_history(const History& history);

}  // namespace layby::checker
