#include "cli/plan/workload.hpp"

#include <algorithm>
#include <format>

#include "broker/validation.hpp"
#include "core/ids.hpp"
#include "election/access_requirements.hpp"
#include "ops/access_requirements.hpp"
#include "subscription/node/access_requirements.hpp"
#include "subscription/node/setup.hpp"

namespace layby::cli {
namespace {

void validate_grant(const broker::Grant& grant) {
  if (grant.resource == broker::Resource::topic) return broker::check_topic_name(grant.name);
  broker::check_id("group or role", grant.name);
  // kafka-acls.sh trims names, and a shell script cannot display a control character.
  const bool is_printable = std::ranges::none_of(grant.name, [](unsigned char c) { return c < ' ' || c == 0x7f; });
  if (grant.name == "*" || grant.name.starts_with(' ') || grant.name.ends_with(' ') || !is_printable) {
    throw ConfigError(std::format("no ACL can be written for '{}' alone: choose another name", grant.name));
  }
}

}  // namespace

void Workload::add_to(Command& command) {
  command.add_positional("JOB", jobs_, "run, ops, elect or import; by default what --service and --role imply")
      .set_choices({"run", "ops", "elect", "import"});
  command.add_option("--service", service_, "The service that is run, imported into, or managed by ops")
      .set_value_name("NAME");
  command.add_option("--subscription", subscription_.name, "Its subscription").set_value_name("NAME");
  command.add_option("--topic", subscription_.topics, "A topic that the subscription reads; give it again for more");
  command.add_option("--group", subscription_.group, "Its consumer group (SERVICE.SUBSCRIPTION)");
  command.add_option("--shards", subscription_.shards, "Its number of shards");
  command.add_option("--context", context_, "The ops context").set_value_name("NAME");
  command.add_option("--role", roles_, "A role for elect; give it again for more");
  command.add_option("--from-topic", dead_letter_topic_, "The dead-letter topic for import").set_value_name("TOPIC");
}

std::vector<std::string> Workload::get_job_names() const {
  std::vector<std::string> jobs = jobs_;
  if (jobs_.empty() && (service_ || !subscription_.topics.empty())) jobs.emplace_back("run");
  if (jobs_.empty() && !roles_.empty()) jobs.emplace_back("elect");
  return jobs;
}

SubscriptionId Workload::get_subscription_id() const {
  if (!service_) throw ConfigError("--service is required: the service whose subscription it is");
  core::check_name("service", *service_);
  if (subscription_.topics.empty()) throw ConfigError("--topic is required: a topic that the subscription reads");
  subscription::validate_subscription(subscription_);
  return {*service_, subscription_.name};
}

std::optional<SubscriptionId> Workload::find_run_subscription() const {
  return std::ranges::contains(get_job_names(), "run") ? std::optional{get_subscription_id()} : std::nullopt;
}

std::optional<SubscriptionId> Workload::find_group_subscription() const {
  return service_ && std::ranges::contains(get_job_names(), "ops") ? get_subscription_id() : find_run_subscription();
}

Subscription Workload::get_subscription(const Names& names) const {
  Subscription options = subscription_;
  if (options.group.empty()) options.group = ledger::Topics{names, get_subscription_id()}.default_group();
  return options;
}

broker::AccessRequirements Workload::get_requirements(const Names& names, int shards) const {
  broker::check_names(names);
  core::check_name("context", context_);
  broker::AccessRequirements requirements;
  for (const std::string& job : get_job_names()) requirements.add(get_job_requirements(job, names, shards));
  for (const broker::Grant& grant : requirements.grants) validate_grant(grant);
  return requirements;
}

broker::AccessRequirements Workload::get_job_requirements(const std::string& job, const Names& names,
                                                          int shards) const {
  broker::AccessRequirements requirements;
  if (job == "run") {
    Subscription options = get_subscription(names);
    options.shards = options.shards.value_or(shards);
    requirements = subscription::get_node_requirements(names, get_subscription_id(), options, context_);
  } else if (job == "ops") {
    requirements = ops::get_access_requirements(names, context_);
    if (service_)
      requirements.add(ops::get_access_requirements(names, get_subscription_id(), subscription_.topics,
                                                    get_subscription(names).group));
  } else if (job == "elect") {
    if (roles_.empty()) throw ConfigError("--role is required: the role that elect runs for");
    for (const std::string& role : roles_) requirements.add(election::get_access_requirements(names, Role{role}));
  } else if (job == "import") {
    if (!dead_letter_topic_) throw ConfigError("--from-topic is required: the dead-letter topic to import");
    requirements = subscription::get_import_requirements(names, get_subscription_id(), subscription_.topics,
                                                         *dead_letter_topic_, context_);
  } else {
    throw ConfigError(std::format("'{}' is not a job: name run, ops, elect or import", job));
  }
  return requirements;
}

}  // namespace layby::cli
