#include "cli/ops/history.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "cli/io/output.hpp"
#include "cli/io/printing.hpp"
#include "cli/ops/jobs.hpp"
#include "core/text.hpp"

namespace layby::cli {
namespace {

/// An action or a job.
struct HistoryItem {
  responses::Timestamp at;
  /// The entry's id, the subscription's name, or "job ID".
  std::string target_name;
  std::string kind;
  std::string operator_name;
  std::string result;
  std::string note;
  std::string detail;
  /// The output with --json.
  boost::json::object json;
};

HistoryItem make_history_item(const responses::ActionSummary& action) {
  return {.at = action.at,
          .target_name = action.versioned_id.value_or(action.subscription.text()),
          .kind = action.kind ? action.kind->get_name() : "-",
          .operator_name = action.operator_name.value_or("(the service)"),
          .result = action.result.get_name(),
          .note = action.note,
          .detail = action.detail,
          .json = responses::to_json(action)};
}

HistoryItem make_history_item(const responses::JobSummary& job) {
  HistoryItem item{.at = job.started_at.value_or(""),
                   .target_name = "job " + job.job_id,
                   .kind = job.kind.get_name(),
                   .operator_name = job.operator_name,
                   .result = job.state.get_name(),
                   .note = job.note,
                   .detail = format_job_progress(job),
                   .json = responses::to_json(job)};
  // A job also gets these fields of an action, so that scripts can treat all lines alike.
  item.json["id"] = item.target_name;
  item.json["at"] = item.at;
  item.json["result"] = item.result;
  item.json["detail"] = item.detail;
  return item;
}

std::string format_history_table(const std::vector<HistoryItem>& items, bool has_target_column) {
  std::vector<Row> rows{{"WHEN", "ON", "ACTION", "BY", "RESULT", "NOTE", "DETAIL"}};
  for (const HistoryItem& item : items) {
    rows.push_back({item.at, item.target_name, item.kind, item.operator_name, item.result,
                    core::truncate_utf8(item.note, 200), core::truncate_utf8(item.detail, 200)});
  }
  if (!has_target_column) {
    for (Row& row : rows) row.erase(row.begin() + 1);
  }
  return format_table(rows);
}

/// True if `query` is empty, or its service and subscription parameters match one of the job's subscriptions.
bool matches_query(const responses::JobSummary& job, const http::Fields& query) {
  const http::Target target{.query = query};
  return query.empty() || std::ranges::any_of(job.subscriptions, [&](std::string_view name) {
           const std::string_view service = name.substr(0, name.find('/'));
           const std::string_view subscription = name.substr(service.size() + 1);
           return target.find_parameter("service").value_or(service) == service &&
                  target.find_parameter("subscription").value_or(subscription) == subscription;
         });
}

}  // namespace

std::string format_entry_history(std::span<const responses::ActionSummary> actions) {
  std::vector<HistoryItem> items;
  for (const responses::ActionSummary& action : actions) items.push_back(make_history_item(action));
  return format_history_table(items, false);
}

void print_history(const OpsOptions& options, const Filters& filters, std::uint64_t limit) {
  http::Fields query = filters.to_query();
  query.push_back({"limit", std::to_string(limit)});
  OpsClient client{options};
  const auto action_list = client.get<responses::ActionList>({"actions"}, std::move(query));
  const auto job_list = client.get<responses::JobList>({"jobs"}, {{"limit", std::to_string(max_page_size)}});
  std::vector<HistoryItem> items;
  items.reserve(action_list.actions.size() + job_list.jobs.size());
  for (const responses::ActionSummary& action : action_list.actions) items.push_back(make_history_item(action));
  for (const responses::JobSummary& job : job_list.jobs) {
    if (matches_query(job, filters.to_query())) items.push_back(make_history_item(job));
  }
  std::ranges::stable_sort(items, std::greater{}, &HistoryItem::at);
  if (items.size() > limit) items.resize(limit);
  if (!options.json) return write_output(format_history_table(items, true));
  for (HistoryItem& item : items) print_json_line(std::move(item.json));
}

}  // namespace layby::cli
