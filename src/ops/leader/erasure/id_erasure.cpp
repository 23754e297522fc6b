#include "ops/leader/erasure/id_erasure.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>
#include <variant>
#include <vector>

#include "ledger/redaction.hpp"
#include "ops/leader/erasure/scans.hpp"
#include "ops/model/erasure_constants.hpp"

namespace layby::ops {
namespace {

/// How long an erased entry whose parking is unknown suppresses late messages. Its id may be a legacy one, and cannot
/// be recomputed without the parking.
constexpr Duration placeholder_retention = std::chrono::hours{1};

/// Returns whether any of `versions` had an id in `replacements`.
bool replace_ids(std::vector<std::string>& versions, const IdReplacements& replacements) {
  bool is_changed = false;
  for (std::string& version : versions) {
    const auto replacement = replacements.find(EntryVersion::parse(version).entry);
    if (replacement == replacements.end()) continue;
    version.replace(0, replacement->first.size(), replacement->second);
    is_changed = true;
  }
  return is_changed;
}

void erase_history(const View& view, const std::string& entry_id, Aggregate& aggregate) {
  for (const ActionRecord& action :
       view.get_action_table().list_entry_actions(entry_id, std::numeric_limits<int>::max())) {
    aggregate.actions().erase(action.id);
  }
}

}  // namespace

void plan_id_replacement(const Context& context, const IdReplacements& replacements, ErasurePlan& plan,
                         const std::stop_token& stop) {
  constexpr std::size_t part_bytes = 32 * JobPart::max_size;
  if (replacements.empty()) return;
  const auto visit_command = [&](const RecordView& record) {
    if (!record.value || !record.key->starts_with(job_command_prefix)) return;
    auto command = std::get<JobCommand>(decode_command(record));
    if (replace_ids(command.ids, replacements))
      plan.add_records({make_tombstone(context.topics.commands, *record.key)});
  };
  scan_partition(context.backend, context.topics.commands, visit_command, stop);

  for (const Job& job : context.view.get_job_table().list_jobs()) {
    for (std::uint64_t number = 0; number * JobPart::max_size < job.entry_count; ++number) {
      JobPart part{job.id, number, context.view.read_job_set(job.id, number * JobPart::max_size, JobPart::max_size)};
      if (!replace_ids(part.ids, replacements)) continue;
      plan.add_step([part = std::move(part)](Aggregate& aggregate) { aggregate.erasures().replace_job_part(part); },
                    part_bytes);
    }
  }
}

void plan_entry_erasure(const View& view, const SubscriptionId& subscription, std::string id, ErasurePlan& plan) {
  plan.add_step([&view, subscription, id = std::move(id)](Aggregate& aggregate) {
    erase_history(view, id, aggregate);
    aggregate.entries().erase(id, subscription);
  });
}

ErasurePlan plan_legacy_id_cleanup(const Context& context, Time now, const std::stop_token& stop) {
  std::vector<Entry> entries;
  IdReplacements replacements;
  const auto visit_entry = [&](Entry& entry) {
    if (!entry.is_erased()) return;
    const AggregateRef& ref = entry.view.ref;
    std::string new_id = ref.parking ? parked_id(entry.view.subscription, ref) : std::string{erased_entry_id};
    if (ref.parking ? new_id == entry.id : now - entry.closed_at < placeholder_retention) return;
    replacements.emplace(entry.id, std::move(new_id));
    entries.push_back(std::move(entry));
  };
  scan_entries(context.view, {.cause = std::string{ledger::erased_text}, .resolved = true}, visit_entry, stop);

  ErasurePlan plan{""};
  for (const ActionRecord& erasure : context.view.get_erasure_index().list_erasures()) {
    const auto lists_ids = [](const Answer& answer) { return !answer.erased.empty(); };
    if (erasure.is_erasing() || std::ranges::none_of(erasure.answers, lists_ids)) continue;
    plan.add_step([id = erasure.id](Aggregate& aggregate) { aggregate.erasures().clear_entry_ids(id); });
  }
  plan_id_replacement(context, replacements, plan, stop);
  for (const Entry& entry : entries) {
    plan_entry_erasure(context.view, entry.view.subscription, entry.id, plan);
    if (!entry.view.ref.parking)
      plan.add_step([id = entry.id](Aggregate& aggregate) { aggregate.entries().remove(id); });
  }
  return plan;
}

}  // namespace layby::ops
