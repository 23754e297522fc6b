#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/model/model.hpp"

namespace layby::ops {

/// Read access to the state that the committed log describes.
class StateReader {
 public:
  virtual ~StateReader() = default;
  [[nodiscard]] virtual std::optional<Entry> find_entry(const std::string& id) const = 0;
  [[nodiscard]] virtual std::optional<ActionRecord> find_action(const std::string& id) const = 0;
  [[nodiscard]] virtual std::vector<Shard> get_active_shards(const SubscriptionId& subscription) const = 0;
  /// The retired shards, if the implementation keeps them separately.
  [[nodiscard]] virtual std::vector<Shard> get_retired_shards(const SubscriptionId& /*subscription*/) const {
    return {};
  }
  [[nodiscard]] virtual std::optional<Job> find_job(const std::string& id) const = 0;
  /// Up to `count` ids of a job's set.
  [[nodiscard]] virtual std::vector<std::string> read_job_set(const std::string& job, std::uint64_t from,
                                                              std::uint64_t count) const = 0;
  /// Returns `bucket` with its stored counts.
  [[nodiscard]] virtual Bucket load_bucket(Bucket bucket) const = 0;
};

}  // namespace layby::ops
