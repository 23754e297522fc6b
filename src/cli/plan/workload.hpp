#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "broker/access_requirements.hpp"
#include "cli/options/command.hpp"
#include "layby/ledger.hpp"
#include "layby/subscription.hpp"

namespace layby::cli {

/// The jobs that one Kafka principal runs, from the options of `plan` and `doctor`. The options are named as in `run`.
class Workload {
 public:
  void add_to(Command& command);

  /// Returns the JOB arguments, or else the jobs that the options imply.
  [[nodiscard]] std::vector<std::string> get_job_names() const;
  /// The subscription, if `run` is among the jobs.
  [[nodiscard]] std::optional<SubscriptionId> find_run_subscription() const;
  /// The subscription, if a job uses its consumer group.
  [[nodiscard]] std::optional<SubscriptionId> find_group_subscription() const;
  /// Empty without --group.
  [[nodiscard]] const std::string& get_group() const { return subscription_.group; }
  void set_group(std::string group) { subscription_.group = std::move(group); }

  /// Returns the subscription's options, with the default group if none is set.
  [[nodiscard]] Subscription get_subscription(const Names& names) const;

  /// Returns the topics and ACLs of all jobs. `shards` applies unless --shards is set. Throws ConfigError.
  [[nodiscard]] broker::AccessRequirements get_requirements(const Names& names, int shards) const;

 private:
  [[nodiscard]] SubscriptionId get_subscription_id() const;
  [[nodiscard]] broker::AccessRequirements get_job_requirements(const std::string& job, const Names& names,
                                                                int shards) const;

  std::vector<std::string> jobs_;
  std::optional<std::string> service_;
  Subscription subscription_;
  std::string context_ = "ops";
  std::vector<std::string> roles_;
  std::optional<std::string> dead_letter_topic_;
};

}  // namespace layby::cli
