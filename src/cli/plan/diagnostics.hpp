#pragma once

#include <functional>
#include <set>

#include "broker/inspector.hpp"
#include "cli/plan/finding.hpp"
#include "cli/plan/kafka_tools.hpp"
#include "cli/plan/workload.hpp"

namespace layby::cli {

/// The checks of `layby doctor`. They write nothing and acquire no role, so they can run while the jobs do.
class Diagnostics {
 public:
  using Report = std::function<void(const Finding&)>;

  Diagnostics(broker::Backend& backend, Workload workload, KafkaTools tools, Report report);

  void run();

 private:
  bool check_cluster();
  void check_security();
  void resolve_group();
  int resolve_shard_count();
  void check_acls(const broker::AccessRequirements& requirements);
  void check_own_topic(const broker::TopicSpec& spec);
  void check_missing_topic(const broker::TopicSpec& spec);
  void check_other_topics(const broker::AccessRequirements& requirements);
  void check_subscription(const SubscriptionId& id);
  /// Returns false if `body` throws Error, and reports that as a fault.
  bool run_check(const char* check, const std::function<void()>& body);

  broker::Backend& backend_;
  /// Null on the embedded broker.
  broker::Inspector* inspector_;
  Workload workload_;
  KafkaTools tools_;
  Report report_;
  int broker_count_ = 1;
  /// The resources with a missing ACL. Checking them would only repeat that finding.
  std::set<std::string> denied_names_;
};

}  // namespace layby::cli
