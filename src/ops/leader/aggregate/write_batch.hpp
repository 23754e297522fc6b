#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/model/model.hpp"

namespace layby::ops {

/// The output of an aggregate, which the leader commits in one transaction.
struct WriteBatch {
  std::vector<Change> changes{};
  /// Changes to jobs and buckets, by log key. A batch can change one of them thousands of times; only the last is kept.
  std::map<std::string, Change> totals{};
  /// The log keys to delete, after the changes.
  std::vector<std::string> removed_keys{};
  /// For the subscriptions' command topics.
  std::vector<Action> commands{};
  /// The record keys to delete from the context's command topic, because their messages contain an erased key.
  std::vector<std::string> retracted_keys{};
  /// The tombstones and redacted copies that the erasure `erasure_id` writes to topics other than the log.
  std::vector<Record> erasure_records{};
  std::string erasure_id{};

  // Input that is passed on to the leader and not stored.
  /// Every summary that was not stale, even if it changed nothing.
  std::vector<ShardSummary> heartbeats{};
  /// The answers to job probes; see JobScheduler.
  std::vector<Answer> probe_answers{};
};

}  // namespace layby::ops
