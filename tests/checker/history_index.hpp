#pragma once

#include <format>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "checker/checker.hpp"

namespace layby::checker {

/// All that is known of one source record.
struct RecordTrace {
  const SourceRecord* source = nullptr;
  Partition shard = 0;
  /// The record before it in its aggregate, which can be in another partition after a TopicGrowth.
  const RecordTrace* previous = nullptr;
  /// In the order in which they began.
  std::vector<const Call*> calls{};
  /// Its slot in the held topic, unless it never had one or compaction has removed it.
  std::optional<ledger::HeldRecordId> slot{};
  const ArchivedCopy* skipped = nullptr;
  bool replaced = false;
  /// The term of the first commit that shows it finished. After compaction, the true one may be earlier.
  std::optional<Term> finished_in{};
  bool held_at_end = false;

  [[nodiscard]] bool succeeded_by(Term term, Instant time = Instant::max()) const;
};

/// The history of one entry in the ledger.
struct EntryTrace {
  Partition shard = 0;
  ledger::SequenceNumber number{};
  /// Its last version, unless compaction has removed them all.
  std::optional<ledger::Entry> entry{};
  bool open = false;
  std::optional<Outcome> outcome{};
};

/// One committed version of an entry.
struct EntryWrite {
  Partition shard = 0;
  Offset offset = 0;
  /// The record that failed last.
  SourcePosition failed_record{};
  Status status = Status::scheduled;
  std::string reason{};
  /// These two compare it with the entry's previous version.
  bool is_first_version = false;
  bool spent_retry = false;
};

/// A history, indexed for the rules, and the violations that they report.
class HistoryIndex {
 public:
  explicit HistoryIndex(const History& history);
  HistoryIndex(const HistoryIndex&) = delete;
  HistoryIndex& operator=(const HistoryIndex&) = delete;

  /// Reports a violation and returns null if no source record has this position.
  RecordTrace* find_trace(const SourcePosition& place, std::string_view what_happened);
  /// In the order of their offsets.
  std::span<RecordTrace> get_partition(int topic, Partition partition);
  [[nodiscard]] const SentAction* find_action(const std::string& id) const;
  [[nodiscard]] std::string describe(const RecordTrace& trace) const;

  template <class... Args>
  void report(Rule rule, std::format_string<Args...> format, Args&&... args) {
    constexpr std::size_t examples = 5;
    Violations& violations = result.violations[rule];
    if (++violations.count <= examples) violations.examples.push_back(std::format(format, std::forward<Args>(args)...));
  }

  const History& history;
  /// Sorted by source position.
  std::vector<RecordTrace> traces;
  /// The records of each aggregate, in order.
  std::vector<std::vector<const RecordTrace*>> aggregates;
  /// The ledger's replay fills in these four. The first is by entry id, the second by action id.
  std::map<std::string, EntryTrace> entries;
  std::map<std::string, std::vector<Answer>> answers;
  std::vector<EntryWrite> entry_writes;
  bool paused = false;
  CheckResult result;

 private:
  void group_aggregates();
  void index_copies();

  std::unordered_map<std::string_view, const SentAction*> actions_;
};

/// The rules, in the order in which they must run.
void replay_ledger(HistoryIndex& history_index);
void check_calls(HistoryIndex& history_index);
void check_retry_policy(HistoryIndex& history_index);
void check_emitted(HistoryIndex& history_index);
void check_actions(HistoryIndex& history_index);
void check_ops(HistoryIndex& history_index);

}  // namespace layby::checker
