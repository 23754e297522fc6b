#include "cli/ops/entry_actions.hpp"

#include <algorithm>
#include <expected>
#include <format>
#include <print>
#include <ranges>
#include <set>
#include <utility>

#include "cli/io/output.hpp"
#include "cli/ops/actions.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/jobs.hpp"
#include "cli/ops/outcomes.hpp"
#include "cli/ops/sender.hpp"
#include "cli/runtime/signals.hpp"
#include "ops/api/responses/entries.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;
using Kind = Action::Kind;
using responses::EntrySummary;

constexpr std::size_t max_preview_entries = 20;

/// The entries that an action will affect, fixed before the confirmation prompt.
struct Selection {
  std::uint64_t entry_count = 0;
  /// The number of records that `skip_all` would archive.
  std::uint64_t record_count = 0;
  /// The number of ids that were rejected before sending.
  std::uint64_t rejected_count = 0;
  /// All or some of the entries, each with the `versioned_id` that the action uses.
  std::vector<EntrySummary> preview{};
};

/// Returns the entry of `version`, or the reason why `action` cannot be applied to it.
std::expected<EntrySummary, std::string> fetch_actionable_entry(OpsClient& client, const ActionOptions& action,
                                                                const ops::EntryVersion& version) try {
  const auto detail = client.get<responses::EntryDetail>({"entries", version.entry});
  const EntrySummary& entry = detail;
  if (auto conflict = find_version_conflict(version, entry)) return std::unexpected{std::move(*conflict)};
  // Without --yes, the confirmation prompt shows the record count.
  if (action.kind == Kind::skip_all && action.yes && !action.dry_run && !version.tail && entry.held_count > 1) {
    return std::unexpected{
        std::format("this id does not say which records you saw: for all {} that are held now, use {}",
                    entry.held_count, entry.versioned_id)};
  }
  return entry;
} catch (const NotFoundError& error) {
  return std::unexpected{error.what()};
}

/// The preview has every selected entry. Prints each rejected id.
Selection select_by_ids(OpsClient& client, const OpsOptions& options, const ActionOptions& action,
                        const std::vector<std::string>& ids) {
  auto versions = ids | std::views::transform(ops::EntryVersion::parse) | std::ranges::to<std::vector>();
  std::set<std::string> selected_ids;
  Selection selection;
  for (ops::EntryVersion& version : versions) {
    auto entry = fetch_actionable_entry(client, action, version);
    if (!entry) {
      print_rejection(options, version.to_string(), entry.error());
      ++selection.rejected_count;
    } else if (selected_ids.insert(version.entry).second) {
      version.tail = version.tail.value_or(entry->tail.value());
      ++selection.entry_count;
      selection.record_count += *version.tail - version.head;
      selection.preview.emplace_back(std::move(*entry)).versioned_id = version.to_string();
    }
  }
  return selection;
}

Selection fetch_job_selection(OpsClient& client, const responses::JobSummary& job) {
  Selection selection{.entry_count = job.entry_count, .record_count = job.record_count};
  auto page = client.get<responses::JobEntryPage>({"jobs", job.job_id, "entries"},
                                                  {{"limit", std::to_string(max_preview_entries)}});
  for (responses::JobEntry& job_entry : page.entries) {
    if (job_entry.entry)
      selection.preview.emplace_back(std::move(*job_entry.entry)).versioned_id = job_entry.versioned_id;
  }
  return selection;
}

void print_entries(const OpsOptions& options, const std::vector<EntrySummary>& entries) {
  if (options.json) {
    std::ranges::for_each(entries, print_response<EntrySummary>);
  } else if (!entries.empty()) {
    write_output(format_entry_table(entries));
  }
}

/// Selects what a job would select now, without creating one. Prints every page but the last, which is the preview.
Selection select_for_dry_run(OpsClient& client, const OpsOptions& options, Filters filters) {
  if (filters.statuses.empty()) filters.statuses = {"scheduled", "attention"};
  Selection selection;
  for_each_entry(client, filters, std::nullopt, [&](EntrySummary entry) {
    if (selection.preview.size() == max_page_size) print_entries(options, std::exchange(selection.preview, {}));
    ++selection.entry_count;
    selection.record_count += entry.held_count;
    selection.preview.push_back(std::move(entry));
  });
  return selection;
}

std::string describe_action(const ActionOptions& action, const Selection& selection) {
  const std::string entries = format_count(selection.entry_count, "entry", "entries");
  switch (action.kind) {
    case Kind::retry:
      return "retry " + entries;
    case Kind::skip:
      return std::format("skip the failing record of {}, which is archived and never delivered", entries);
    case Kind::skip_all:
      return std::format("skip {} of {}, archived and never delivered",
                         format_count(selection.record_count, "held record", "held records"), entries);
    case Kind::mark_recoverable:
      return std::format("mark {} as recoverable", entries);
    case Kind::mark_unrecoverable:
      return std::format("mark {} as unrecoverable", entries);
    default:
      return "set the retry spec of " + entries;
  }
}

void confirm_selection(const ActionOptions& action, const Selection& selection, bool requires_confirmation) {
  if (action.yes || !requires_confirmation) {
    if (action.kind == Kind::skip_all) std::println(stderr, "This will {}.", describe_action(action, selection));
    return;
  }
  std::print(stderr, "{}", format_entry_table(selection.preview));
  if (const std::uint64_t omitted_count = selection.entry_count - selection.preview.size(); omitted_count > 0) {
    std::println(stderr, "and {} more (--dry-run lists them all)", omitted_count);
  }
  prompt_for_confirmation(describe_action(action, selection));
}

/// Returns the number of entries that are done, or nothing with --detach.
std::optional<std::uint64_t> run_job(OpsClient& client, const OpsOptions& options, const ActionOptions& action,
                                     PreparedJob& job) {
  const responses::JobSummary& summary = job.get_summary();
  warn_if_unattended(client.get<responses::Overview>({"status"}), {std::from_range, summary.subscriptions});
  if (action.detach) {
    const responses::JobSummary started_job = job.start(action.note, action.rate);
    options.json ? print_response(started_job) : print_line(summary.job_id);
    return std::nullopt;
  }
  const std::stop_token interrupt = get_signal_stop_token();
  job.start(action.note, action.rate);
  std::println(stderr, "Ops runs this as the job {}. Ctrl-C cancels it.", summary.job_id);
  return follow_job(client, options, summary.job_id, interrupt).done_count;
}

void print_dry_run(const OpsOptions& options, const ActionOptions& action, const Selection& selection) {
  print_entries(options, selection.preview);
  confirm_action(action, describe_action(action, selection));
}

void act_on_ids(OpsClient& client, const OpsOptions& options, const ActionOptions& action, json::object request,
                const std::vector<std::string>& ids) {
  const Selection selection = select_by_ids(client, options, action, ids);
  if (action.dry_run && selection.entry_count > 0) print_dry_run(options, action, selection);
  if (action.dry_run || selection.entry_count == 0) return require_all_done(0, selection.rejected_count);
  confirm_selection(action, selection, action.kind == Kind::skip || action.kind == Kind::skip_all);

  const std::uint64_t total_count = selection.entry_count + selection.rejected_count;
  if (selection.entry_count == 1 && !action.detach) {
    const EntrySummary& entry = selection.preview.front();
    warn_if_unattended(client.get<responses::Overview>({"status"}), {entry.subscription.text()});
    const auto outcome = send_action(client, options, request, {entry.subscription, entry.versioned_id});
    return require_all_done(is_done(outcome) ? 1 : 0, total_count);
  }
  json::array& job_ids = request["ids"].emplace_array();
  for (const EntrySummary& entry : selection.preview) job_ids.emplace_back(entry.versioned_id);
  PreparedJob job{client, std::move(request)};
  const auto done_count = run_job(client, options, action, job);
  done_count ? require_all_done(*done_count, total_count) : require_all_done(0, selection.rejected_count);
}

void act_on_filters(OpsClient& client, const OpsOptions& options, const ActionOptions& action, json::object request,
                    const Filters& filters) {
  if (std::ranges::contains(filters.statuses, "resolved")) throw ConfigError("resolved entries cannot be acted on");
  if (action.dry_run) return print_dry_run(options, action, select_for_dry_run(client, options, filters));
  const std::string target = http::Target{.query = filters.to_query()}.encode();
  request["filter"] = target.substr(target.find('?') + 1);
  PreparedJob job{client, std::move(request)};
  const Selection selection = fetch_job_selection(client, job.get_summary());
  if (selection.entry_count == 0) return std::println(stderr, "No entry matches: nothing was done.");
  confirm_selection(action, selection, true);
  if (const auto done_count = run_job(client, options, action, job))
    require_all_done(*done_count, selection.entry_count);
}

}  // namespace

void act_on_entries(const OpsOptions& options, const ActionOptions& action, const std::vector<std::string>& ids,
                    const Filters& filters) {
  if (ids.empty() == filters.to_query().empty()) {
    throw ConfigError(ids.empty() ? "say which entries: give their ids, or filters such as --service and --key"
                                  : "give ids or filters, not both");
  }
  json::object request = make_action_request(action);
  OpsClient client{options};
  ids.empty() ? act_on_filters(client, options, action, std::move(request), filters)
              : act_on_ids(client, options, action, std::move(request), ids);
}

}  // namespace layby::cli
