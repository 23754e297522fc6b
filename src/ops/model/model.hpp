#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "layby/ledger.hpp"
#include "ops/alerts/alert.hpp"
#include "ops/model/event.hpp"
#include "ops/model/job.hpp"
#include "ops/model/series.hpp"

/// The state of an ops context. Unless stated otherwise, a time named `at` or `*_at` is by the leader's clock.
namespace layby::ops {

/// The last of consecutive failures of one record with one cause.
struct Failure {
  /// By the node's clock.
  Time at{};
  std::string reason{};
  int retries = 0;
  Offset offset = -1;
  std::optional<Cause> cause{};

  bool operator==(const Failure&) const = default;
};

/// A parked aggregate, or the last parking of one that is resolved.
struct Entry {
  std::string id{};
  ParkedView view{};
  /// The number of earlier parkings with this id. Only an external ledger reuses an id.
  std::uint64_t generation = 0;
  std::optional<Resolution> resolution{};
  Time closed_at{};
  /// Up to ten failures between the first and the one in `view`, oldest first.
  std::vector<Failure> earlier_failures{};

  [[nodiscard]] bool is_open() const { return !resolution; }
  /// True once an erasure has removed its key and reasons.
  [[nodiscard]] bool is_erased() const;
  bool operator==(const Entry&) const = default;
};

/// Identifies an entry in a job's set.
struct JobPosition {
  std::string job{};
  std::uint64_t index = 0;

  bool operator==(const JobPosition&) const = default;
};

/// An action and its answers.
struct ActionRecord {
  std::string id{};
  SubscriptionId subscription{};
  /// Empty for an action on a whole subscription.
  std::string entry{};
  std::uint64_t generation = 0;
  /// Empty if a service called ParkedOps::act itself, and ops received only the answer.
  std::optional<Action> request{};
  Time at{};
  /// The number of shards that must answer.
  int shard_count = 1;
  std::vector<Answer> answers{};
  std::optional<JobPosition> job_position{};

  /// The first answer that is not `done`, or else the first. Null while one is missing, or while `is_erasing`.
  [[nodiscard]] const Answer* get_verdict() const;
  [[nodiscard]] bool is_answered() const { return !answers.empty() && std::ssize(answers) >= shard_count; }
  /// True for an erasure that the Eraser has not finished.
  [[nodiscard]] bool is_erasing() const {
    return request && request->erasure && (request->erasure->key || request->erasure->entry);
  }
  bool operator==(const ActionRecord&) const = default;
};

struct ShardId {
  SubscriptionId subscription{};
  std::string ledger{};
  Partition shard = 0;

  auto operator<=>(const ShardId&) const = default;
};

struct Shard {
  /// Until the first one arrives, it has only the id and a default interval, and `shards` is 0.
  ShardSummary summary{};
  /// When the summary last changed. For an unresponsive shard, the time of its last heartbeat.
  Time last_heartbeat_at{};
  bool is_unresponsive = false;
  /// The latest action on the subscription, which is already applied to `summary`. Earlier summaries are stale.
  std::optional<Answer> answer{};
  /// True once an audit has found the shard retired and resolved its entries. It is kept, unlisted, while its topics
  /// exist.
  bool retired = false;
  /// When its owner stopped cleanly. Set only once no other node has taken over in time.
  std::optional<Time> stopped_at{};

  [[nodiscard]] ShardId get_id() const { return {summary.subscription, summary.ledger, summary.shard}; }
  bool operator==(const Shard&) const = default;
};

/// The leader's position in the command topic.
struct Cursor {
  std::string topic_id{};
  Offset next_offset = 0;
  /// The topic's end offset when this log began. An earlier log may have sent the requests below it to their ledgers.
  Offset inherited_end = 0;

  bool operator==(const Cursor&) const = default;
};

/// One record of the log: an event, and the entity's complete state after it.
struct Change {
  Event event = Event::unknown;
  Time at{};
  std::variant<Entry, ActionRecord, Shard, Cursor, AlertState, Job, JobPart, Bucket> state{};
};

/// An operator's action, as a replica sends it to the leader.
struct Request {
  Action action{};
  /// The entry's generation, as the operator saw it.
  std::uint64_t generation = 0;

  bool operator==(const Request&) const = default;
};

/// The version of an entry that an operator saw, as ID[.GENERATION][@HEAD[:TAIL]]. A bare id stands for the first
/// record that failed, so an id that is used twice cannot reach a later one.
struct EntryVersion {
  std::string entry{};
  std::uint64_t generation = 0;
  std::uint64_t head = 0;
  std::optional<std::uint64_t> tail{};

  /// The version of a resolved entry covers all the records that it held.
  static EntryVersion from(const Entry& entry);
  static EntryVersion from(const ActionRecord& action);
  /// Throws ConfigError.
  static EntryVersion parse(std::string_view text);
  [[nodiscard]] std::string to_string() const;
  bool operator==(const EntryVersion&) const = default;
};

/// RETRIED, SKIPPED and so on.
std::string get_outcome_name(Outcome outcome);

}  // namespace layby::ops
