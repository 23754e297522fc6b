#include "cli/ops/outcomes.hpp"

#include <algorithm>
#include <cctype>
#include <format>
#include <optional>
#include <print>
#include <utility>

#include "cli/io/output.hpp"
#include "cli/io/printing.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "ops/model/erasure_constants.hpp"
#include "ops/model/model.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;
using responses::ActionResult;

/// The fields of an action or a job entry that determine its output line.
struct OutcomeFields {
  responses::OpenEnum<Action::Kind> kind{};
  responses::OpenEnum<ActionResult> result{};
  std::string detail{};
  /// The entry's id when the action was sent.
  std::string versioned_id{};
  /// The entry's current state.
  std::optional<responses::EntrySummary> entry{};
};

/// Returns RETRIED, SKIPPED, REPLACED, ERASED, NOT_FOUND, or else the result's name in upper case.
std::string get_outcome_name(const OutcomeFields& outcome) {
  if (outcome.result == ActionResult::done) {
    const auto& kind = outcome.kind;
    if (kind == Action::Kind::retry) return "RETRIED";
    if (kind == Action::Kind::skip || kind == Action::Kind::skip_all) return "SKIPPED";
    if (kind == Action::Kind::replace) return "REPLACED";
    if (kind == Action::Kind::erase && outcome.detail == ops::key_not_found_text) return "NOT_FOUND";
    if (kind == Action::Kind::erase || kind == Action::Kind::erase_held) return "ERASED";
  }
  std::string name = outcome.result.get_name();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return name;
}

/// Describes an entry that is draining, or has failed again, after a successful action.
std::string format_entry_suffix(const OutcomeFields& outcome) {
  if (!outcome.entry || outcome.result != ActionResult::done) return "";
  const responses::EntrySummary& entry = *outcome.entry;
  if (entry.status == responses::EntryStatus::draining) {
    return std::format("; draining {}", format_count(entry.held_count, "record", "records"));
  }
  if (entry.status == responses::EntryStatus::resolved) return "";
  const ops::EntryVersion previous = ops::EntryVersion::parse(outcome.versioned_id);
  const ops::EntryVersion current = ops::EntryVersion::parse(entry.versioned_id);
  const std::uint64_t expected_head = previous.head + (outcome.kind == Action::Kind::replace ? 1 : 0);
  if (current.generation == previous.generation && current.head == expected_head) return "";
  return std::format("; a later record failed, and the entry is now {}: {}", entry.versioned_id,
                     core::truncate_utf8(entry.reason, 200));
}

/// With --json, prints `object` with an added "outcome" field.
void print_outcome_line(const OpsOptions& options, std::string_view target_name, const OutcomeFields& outcome,
                        json::object object) try {
  const std::string name = get_outcome_name(outcome);
  if (options.json) {
    object["outcome"] = name;
    print_json_line(std::move(object));
  } else {
    print_line(core::escape_control_chars(
        std::format("{}  {}  {}{}", target_name, name, outcome.detail, format_entry_suffix(outcome))));
  }
} catch (const OutputClosed&) {  // NOLINT(bugprone-empty-catch)
  // Propagating it would exit with status 0 regardless of the remaining outcomes.
}

}  // namespace

void print_outcome(const OpsOptions& options, std::string_view target_name, const responses::ActionProgress& action) {
  const OutcomeFields outcome{.kind = action.kind.value_or(responses::OpenEnum<Action::Kind>{}),
                              .result = action.result,
                              .detail = action.detail,
                              .versioned_id = action.versioned_id.value_or(""),
                              .entry = action.entry};
  print_outcome_line(options, target_name, outcome, responses::to_json(action));
}

void print_outcome(const OpsOptions& options, const responses::JobSummary& job, const responses::JobEntry& job_entry) {
  const OutcomeFields outcome{.kind = job.kind,
                              .result = job_entry.result,
                              .detail = job_entry.detail,
                              .versioned_id = job_entry.versioned_id,
                              .entry = job_entry.entry};
  json::object object = responses::to_json(job_entry);
  object["job"] = job.job_id;
  object["kind"] = job.kind.get_name();
  print_outcome_line(options, job_entry.versioned_id, outcome, std::move(object));
}

void print_rejection(const OpsOptions& options, std::string_view id, std::string_view reason) {
  print_outcome_line(options, id, {.result = ActionResult::refused, .detail = std::string{reason}},
                     {{"id", id}, {"result", "refused"}, {"detail", reason}});
}

std::string format_timeout_detail(const OpsOptions& options, std::string_view responder) {
  return std::format(
      "no answer from {} in {}: it is silent or busy (see `layby status`), and will still apply this action", responder,
      core::format_duration(options.timeout));
}

void require_all_done(std::uint64_t done_count, std::uint64_t total_count) {
  if (done_count < total_count) {
    throw Error(
        std::format("{} of {} not done", total_count - done_count, format_count(total_count, "action", "actions")));
  }
  if (total_count > 1) std::println(stderr, "All {} are done.", total_count);
}

}  // namespace layby::cli
