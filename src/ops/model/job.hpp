#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layby/ledger.hpp"

namespace layby::ops {

/// One action on a set of entries that is fixed before it starts.
struct Job {
  enum class State { preparing, ready, running, finished, cancelled };

  static constexpr std::size_t max_listed_subscriptions = 100;

  std::string id{};
  Action::Kind kind = Action::Kind::retry;
  std::optional<RetrySpec> retry_spec{};
  /// A query string. Empty for a job on a list of ids, which `ids_digest` identifies.
  std::optional<std::string> filter{};
  std::string ids_digest{};

  State state = State::preparing;
  std::string by{};
  std::string note{};
  /// Entries per second.
  std::optional<std::uint32_t> rate{};
  Time created_at{};
  std::optional<Time> started_at{};
  std::optional<Time> ended_at{};
  std::optional<std::string> cancelled_by{};

  /// While the job is being prepared: the page cursor at which its set continues.
  std::string page_cursor{};
  /// Those of its entries, up to `max_listed_subscriptions`.
  std::vector<std::string> subscriptions{};
  std::uint64_t entry_count = 0;
  std::uint64_t record_count = 0;

  /// The index in the set below which every entry is sent or deferred.
  std::uint64_t next_index = 0;
  std::uint64_t done_count = 0;
  std::uint64_t failed_count = 0;
  std::uint64_t refused_count = 0;
  std::uint64_t not_parked_count = 0;
  /// Entries below `sent` that are not sent yet, because their subscription had too many pending. Empty for none.
  std::optional<std::uint64_t> deferred_count{};

  [[nodiscard]] std::uint64_t get_answered_count() const {
    return done_count + failed_count + refused_count + not_parked_count;
  }
  [[nodiscard]] std::uint64_t get_unsent_count() const { return entry_count - next_index + deferred_count.value_or(0); }
  [[nodiscard]] std::uint64_t get_pending_count() const {
    return entry_count - get_unsent_count() - get_answered_count();
  }
  [[nodiscard]] bool lists_all_subscriptions() const { return subscriptions.size() < max_listed_subscriptions; }
  bool operator==(const Job&) const = default;
};

/// A consecutive range of a job's set.
struct JobPart {
  /// The number of ids in every part but the last.
  static constexpr std::uint64_t max_size = 1000;

  std::string job{};
  std::uint64_t number = 0;
  /// The text of each entry's EntryVersion.
  std::vector<std::string> ids{};

  bool operator==(const JobPart&) const = default;
};

/// An operator's command for a job, as a replica sends it to the leader.
struct JobCommand {
  enum class Verb { prepare, start, pace, cancel };

  Verb verb = Verb::prepare;
  std::string job{};
  std::string by{};

  // For `prepare`.
  Action::Kind kind = Action::Kind::retry;
  std::optional<RetrySpec> retry_spec{};
  std::optional<std::string> filter{};
  std::vector<std::string> ids{};

  // For `start`; the rate also for `pace`.
  std::optional<std::uint32_t> rate{};
  std::string note{};

  bool operator==(const JobCommand&) const = default;
};

/// The ids of jobs' actions start with this, and no client's may.
inline constexpr std::string_view job_action_prefix = "job-";

/// The id of the action on the set's entry at `index`. It is the same under every leader.
std::string make_job_action_id(std::string_view job, std::uint64_t index);

/// Throws ConfigError for a command that is incomplete or exceeds a limit.
void check(const JobCommand& command);

/// The job that a `prepare` command describes, with an empty set.
Job make_job(const JobCommand& command, Time now);

}  // namespace layby::ops
