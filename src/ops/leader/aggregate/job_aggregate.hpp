#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ops/leader/aggregate/entry_aggregate.hpp"

namespace layby::ops {

/// Decides the changes to jobs and their sets in one batch. A changed job is kept in the write batch alone.
/// See Aggregate for its lifetime and thread.
class JobAggregate {
 public:
  JobAggregate(const StateReader& state, WriteBatch& batch, const EntryAggregate& entries, Time now)
      : state_(state), batch_(batch), entries_(entries), now_(now) {}

  [[nodiscard]] std::optional<Job> find(const std::string& id) const;

  void handle(const JobCommand& command);
  /// Adds a part to the set of a job that is being prepared. An empty `next_cursor` completes the set.
  void extend_set(const std::string& id, std::span<const Entry> entries, std::optional<std::string> next_cursor);
  /// Cancels the job unless it has started or ended.
  void expire_preview(const std::string& id);
  /// Call it before sending the entries that it accounts for.
  void record_progress(const std::string& id, std::uint64_t next_index, std::uint64_t deferred_count);
  /// Counts the result of one of the job's actions.
  void record_result(const std::string& id, Answer::Result result);

  void store(Event event, Job job);
  void store(Event event, JobPart part);

 private:
  void prepare(const JobCommand& command);
  void append_part(Job& job, std::vector<std::string> ids);
  void cancel(Job job);

  const StateReader& state_;
  WriteBatch& batch_;
  const EntryAggregate& entries_;
  Time now_;
};

}  // namespace layby::ops
