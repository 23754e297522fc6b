// Rules for operators' actions and their results.

#include <algorithm>
#include <format>
#include <set>

#include <boost/describe/enum_to_string.hpp>

#include "checker/history_index.hpp"
#include "ledger/fields.hpp"

namespace layby::checker {
namespace {

using Kind = Action::Kind;
using Result = Answer::Result;

template <class Enum>
const char* get_enum_name(Enum value) {
  return boost::describe::enum_to_string(value, "unknown");
}

bool had_effect(Result result) { return result == Result::done || result == Result::failed; }

/// How many records it archives if it has an effect.
std::uint64_t get_archive_count(const SentAction& action) {
  if (action.kind == Kind::skip_all) return action.tail - action.head;
  return action.kind == Kind::skip || action.kind == Kind::replace ? 1 : 0;
}

void check_against_ledger(HistoryIndex& history_index, const SentAction& action) {
  const auto iterator = history_index.answers.find(action.id);
  if (iterator == history_index.answers.end()) return;
  std::set<Partition> affected;
  for (const Answer& answer : iterator->second) {
    if (had_effect(answer.result) && !affected.insert(answer.shard).second) {
      history_index.report(Rule::action_repeated, "shard {} applied {} twice", answer.shard, action.id);
    }
  }
  const Result first = iterator->second.front().result;
  if (!action.entry.empty() && action.result && *action.result != first) {
    history_index.report(Rule::answer_untrue, "the operator received '{}' for {}, and the ledger says '{}'",
                         get_enum_name(*action.result), action.id, get_enum_name(first));
  }
}

/// `replaced` has the heads, as operators saw them, at which records of its entry were replaced.
void check_retry(HistoryIndex& history_index, const SentAction& action, const std::vector<std::uint64_t>& replaced) {
  const auto entry_trace = history_index.entries.find(action.entry);
  const auto& held = history_index.history.stored.held;
  if (entry_trace == history_index.entries.end() || !held.contains(entry_trace->second.shard)) return;
  const auto& copies = held.at(entry_trace->second.shard);
  const auto shift = std::ranges::count_if(replaced, [&](std::uint64_t head) { return head < action.head; });
  const auto copy = copies.find({entry_trace->second.number, action.head - shift});
  const RecordTrace* trace = copy == copies.end() ? nullptr : history_index.find_trace(copy->second.position, "held");
  if (trace == nullptr) return;
  if (!trace->finished_in || trace->skipped != nullptr) {
    history_index.report(Rule::answer_untrue, "the retry {} has result=done, and {} did not succeed", action.id,
                         history_index.describe(*trace));
  }
}

/// The outcomes for which an operator did something.
std::map<std::string, std::set<std::string>> get_possible_outcomes(const HistoryIndex& history_index) {
  std::map<std::string, std::set<std::string>> possible;
  for (const SentAction& action : history_index.history.actions) {
    // A retry that timed out has failed, and its call may still succeed.
    if (action.kind == Kind::retry && action.result && had_effect(*action.result))
      possible[action.entry].insert("RETRIED");
  }
  for (const ArchivedCopy& copy : history_index.history.stored.archive) {
    possible[copy.entry].insert(copy.skipped ? "SKIPPED" : "RETRIED");
  }
  return possible;
}

std::string describe(const OpsEntry& entry) {
  return std::format("{} {}:{} after {} retries ({})", entry.state, entry.head, entry.tail, entry.retries,
                     entry.reason);
}

std::string to_upper(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

void check_entries(HistoryIndex& history_index, const OpsReport& report) {
  auto possible = get_possible_outcomes(history_index);
  for (const auto& [id, entry_trace] : history_index.entries) {
    const auto shown = report.entries.find(id);
    if (shown == report.entries.end()) {
      history_index.report(Rule::view_differs, "{} does not know the entry {}", report.replica, id);
    } else if (entry_trace.open) {
      const ledger::Entry& entry = *entry_trace.entry;
      const std::uint64_t shift = entry.correction.count;
      const OpsEntry expected{get_enum_name(entry.status), entry.head + shift, entry.tail + shift, entry.retries,
                              entry.reason()};
      if (shown->second == expected) continue;
      history_index.report(Rule::view_differs, "{} shows {} as {}, and the ledger as {}", report.replica, id,
                           describe(shown->second), describe(expected));
    }
  }
  for (const auto& [id, shown] : report.entries) {
    const auto entry_trace = history_index.entries.find(id);
    const bool known = entry_trace != history_index.entries.end();
    if (known && entry_trace->second.open) continue;
    possible[id].insert("RESOLVED");
    if (shown.state != to_upper(shown.state)) {
      history_index.report(Rule::view_differs, "{} shows {} as {}, and the ledger has no such entry", report.replica,
                           id, shown.state);
    } else if (!possible[id].contains(shown.state) ||
               (known && entry_trace->second.outcome &&
                shown.state != to_upper(get_enum_name(*entry_trace->second.outcome)))) {
      history_index.report(Rule::outcome_untrue, "{} says that {} ended as {}", report.replica, id, shown.state);
    }
  }
}

}  // namespace

void check_actions(HistoryIndex& history_index) {
  std::map<std::string, std::uint64_t> archived;
  std::map<std::string, std::vector<std::uint64_t>> replaced;
  for (const ArchivedCopy& copy : history_index.history.stored.archive) {
    ++archived[copy.action];
    const std::uint64_t index = copy.index + replaced[copy.entry].size();
    if (!copy.skipped) replaced[copy.entry].push_back(index);
    const SentAction* sent = history_index.find_action(copy.action);
    if (sent == nullptr || copy.by.empty() || sent->entry != copy.entry ||
        copy.skipped == (sent->kind == Kind::replace) || index < sent->head ||
        index >= sent->head + get_archive_count(*sent)) {
      history_index.report(Rule::action_hit_wrong_target,
                           "{} archived record {} of {}, which no named operator requested", copy.action, index,
                           copy.entry);
    }
  }
  for (const SentAction& action : history_index.history.actions) {
    check_against_ledger(history_index, action);
    if (!action.result) {
      history_index.report(Rule::action_unanswered, "the {} {} has no answer", get_enum_name(action.kind), action.id);
      continue;
    }
    ++history_index.result
          .counts[std::format("actions: {} {}", get_enum_name(action.kind), get_enum_name(*action.result))];
    if (const std::uint64_t expected_count = get_archive_count(action);
        archived[action.id] != (had_effect(*action.result) ? expected_count : 0)) {
      history_index.report(Rule::answer_untrue, "the operator received '{}' for {}, which archived {} of {} records",
                           get_enum_name(*action.result), action.id, archived[action.id], expected_count);
    }
    if (action.kind == Kind::retry && action.result == Result::done)
      check_retry(history_index, action, replaced[action.entry]);
  }
}

void check_ops(HistoryIndex& history_index) {
  for (const OpsReport& report : history_index.history.ops) {
    check_entries(history_index, report);
    const std::string_view expected = !report.nodes_running ? "silent" : history_index.paused ? "paused" : "running";
    // A handler's outage cannot be seen in the ledger.
    if (report.state != expected && (expected != "running" || report.state != "outage")) {
      history_index.report(Rule::state_untrue, "{} shows the subscription as '{}', not '{}'", report.replica,
                           report.state, expected);
    }
  }
}

}  // namespace layby::checker
