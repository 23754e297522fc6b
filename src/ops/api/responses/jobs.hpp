#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/enum.hpp>

#include "layby/ledger.hpp"
#include "ledger/fields.hpp"
#include "ops/api/responses/actions.hpp"
#include "ops/api/responses/entry_summary.hpp"
#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

BOOST_DEFINE_ENUM_CLASS(JobState, preparing, ready, running, finished, cancelled)

/// GET /v1/jobs/{job}, and every POST under /v1/jobs
struct JobSummary : Object {
  std::string job_id{};
  OpenEnum<Action::Kind> kind{};
  OpenEnum<JobState> state{};
  /// Null if the job was given entry ids.
  std::optional<std::string> filter{};
  std::optional<RetrySchedule> retry_spec{};
  /// Each is SERVICE/SUBSCRIPTION.
  std::vector<std::string> subscriptions{};
  std::uint64_t entry_count = 0;
  std::uint64_t record_count = 0;
  std::string operator_name{};
  std::string note{};
  /// Entries per second.
  std::optional<std::uint32_t> rate{};
  Timestamp created_at{};
  std::optional<Timestamp> started_at{};
  std::optional<Timestamp> ended_at{};
  std::optional<std::string> cancelled_by{};
  std::uint64_t unsent_count = 0;
  std::uint64_t pending_count = 0;
  std::uint64_t done_count = 0;
  std::uint64_t failed_count = 0;
  std::uint64_t refused_count = 0;
  std::uint64_t not_parked_count = 0;

  void visit_fields(auto& visit) {
    visit("job", job_id);
    visit("kind", kind);
    visit("state", state);
    visit("filter", filter);
    visit("retry_spec", retry_spec);
    visit("subscriptions", subscriptions);
    visit("entries", entry_count);
    visit("records", record_count);
    visit("by", operator_name);
    visit("note", note);
    visit("rate", rate);
    visit("created_at", created_at);
    visit("started_at", started_at);
    visit("ended_at", ended_at);
    visit("cancelled_by", cancelled_by);
    visit("unsent", unsent_count);
    visit("pending", pending_count);
    visit("done", done_count);
    visit("failed", failed_count);
    visit("refused", refused_count);
    visit("not_parked", not_parked_count);
  }
};

/// GET /v1/jobs
struct JobList : Object {
  std::vector<JobSummary> jobs{};

  void visit_fields(auto& visit) { visit("jobs", jobs); }
};

struct JobEntry : Object {
  std::uint64_t index = 0;
  std::string versioned_id{};
  OpenEnum<ActionResult> result{};
  std::string detail{};
  bool settled = false;
  std::optional<EntrySummary> entry{};

  void visit_fields(auto& visit) {
    visit("index", index);
    visit("id", versioned_id);
    visit("result", result);
    visit("detail", detail);
    visit("settled", settled);
    visit("entry", entry);
  }
};

/// GET /v1/jobs/{job}/entries
struct JobEntryPage : Object {
  std::optional<std::uint64_t> next_index{};
  std::vector<JobEntry> entries{};

  void visit_fields(auto& visit) {
    visit("next", next_index);
    visit("entries", entries);
  }
};

}  // namespace layby::ops::responses
