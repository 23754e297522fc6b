#include "cli/plan/diagnostics.hpp"

#include <algorithm>
#include <format>

#include "cli/io/printing.hpp"
#include "cli/plan/topic_validation.hpp"
#include "core/join.hpp"
#include "subscription/node/setup.hpp"

namespace layby::cli {

using broker::Access;
using broker::Grant;
using broker::Resource;
using Level = Finding::Level;

namespace {

/// Reports the denied operations on the resource of `first`. The fix also grants those whose access is unknown.
Finding make_acl_finding(const Grant& first, std::span<const Grant> grants, std::span<const Access> access,
                         const KafkaTools& tools) {
  std::vector<Grant> missing_grants;
  std::vector<std::string> operation_names;
  for (std::size_t i = 0; i < grants.size(); ++i) {
    if (grants[i].resource != first.resource || grants[i].name != first.name || access[i] == Access::allowed) continue;
    missing_grants.push_back(grants[i]);
    if (access[i] == Access::denied) operation_names.emplace_back(get_operation_name(grants[i].operation));
  }
  return {Level::fault, "acl",
          std::format("this user lacks {} on {}", core::join(operation_names, " and "), first.format_resource()),
          tools.format_add_acls(missing_grants).front()};
}

}  // namespace

Diagnostics::Diagnostics(broker::Backend& backend, Workload workload, KafkaTools tools, Report report)
    : backend_(backend),
      inspector_(broker::find_inspector(backend)),
      workload_(std::move(workload)),
      tools_(std::move(tools)),
      report_(std::move(report)) {}

void Diagnostics::run() {
  if (!check_cluster()) return;
  const bool is_group_resolved = run_check("subscription", [&] { resolve_group(); });
  const broker::AccessRequirements requirements =
      workload_.get_requirements(backend_.get_names(), resolve_shard_count());
  if (inspector_ != nullptr && !requirements.grants.empty()) run_check("acl", [&] { check_acls(requirements); });
  for (const broker::TopicSpec& spec : requirements.topics) {
    if (!denied_names_.contains(spec.name)) run_check("topic", [&] { check_own_topic(spec); });
  }
  run_check("topic", [&] { check_other_topics(requirements); });
  if (const auto id = workload_.find_run_subscription(); id && is_group_resolved && denied_names_.empty())
    run_check("subscription", [&] { check_subscription(*id); });
}

bool Diagnostics::run_check(const char* check, const std::function<void()>& body) try {
  body();
  return true;
} catch (const Error& error) {
  report_({Level::fault, check, error.what()});
  return false;
}

bool Diagnostics::check_cluster() {
  if (inspector_ == nullptr) {
    report_({Level::ok, "connection", "the embedded broker in " + backend_.get_address()});
    return true;
  }
  std::vector<broker::BrokerReport> brokers;
  if (!run_check("connection", [&] { brokers = inspector_->inspect_brokers(); })) return false;
  broker_count_ = static_cast<int>(brokers.size());
  tools_.replication_factor = std::min(tools_.replication_factor, broker_count_);
  report_({Level::ok, "connection",
           std::format("{} over {}, with {}", backend_.get_address(), inspector_->get_setting("security.protocol"),
                       format_count(brokers.size(), "broker", "brokers"))});
  for (const auto& [address, release, problem] : brokers) {
    if (problem) {
      report_({Level::fault, "connection",
               std::format("cannot use the broker at {}: {}; each must be Kafka 3.0 or later, and reachable at the "
                           "address in its advertised.listeners",
                           address, *problem)});
    } else {
      report_({Level::ok, "version", std::format("{} speaks the protocol of Kafka {}", address, release)});
    }
  }
  check_security();
  return std::ranges::any_of(brokers, [](const auto& report) { return !report.error; });
}

void Diagnostics::check_security() {
  const std::string protocol = inspector_->get_setting("security.protocol");
  const auto warn = [&](const char* message) { report_({Level::warning, "security", message}); };
  if (protocol == "sasl_plaintext")
    warn("the login and all records travel in the clear: set security.protocol=SASL_SSL");
  if (!protocol.starts_with("sasl") && !inspector_->get_setting("sasl.username").empty()) {
    warn("sasl.username is set and not used: set security.protocol=SASL_SSL");
  }
  if (protocol.ends_with("ssl") && inspector_->get_setting("enable.ssl.certificate.verification") == "false") {
    warn(
        "the broker's certificate is not verified: set ssl.ca.location, and remove "
        "enable.ssl.certificate.verification");
  }
}

// The group and the shard count are resolved as a starting node resolves them.
void Diagnostics::resolve_group() {
  if (const auto id = workload_.find_group_subscription())
    workload_.set_group(subscription::resolve_group(backend_, *id, workload_.get_group()));
}

int Diagnostics::resolve_shard_count() {
  const auto get_partition_count = [&](const std::string& topic) {
    try {
      return backend_.find_topic(topic).value_or(broker::TopicInfo{}).partition_count;
    } catch (const BrokerError&) {
      return 0;  // A later check reports the error.
    }
  };
  const auto id = workload_.find_run_subscription();
  if (!id) return 1;
  if (const int ledger_partition_count = get_partition_count(ledger::Topics{backend_.get_names(), *id}.ledger());
      ledger_partition_count > 0)
    return ledger_partition_count;
  int partitions = 1;
  for (const std::string& topic : workload_.get_subscription(backend_.get_names()).topics) {
    partitions = std::max(partitions, get_partition_count(topic));
  }
  return subscription::get_default_shard_count(partitions);
}

void Diagnostics::check_acls(const broker::AccessRequirements& requirements) {
  const std::vector<Access> access = inspector_->get_access_results(requirements.grants);
  std::set<std::pair<Resource, std::string>> reported;
  for (std::size_t i = 0; i < access.size(); ++i) {
    const Grant& grant = requirements.grants[i];
    if (access[i] == Access::denied) {
      if (reported.emplace(grant.resource, grant.name).second)
        report_(make_acl_finding(grant, requirements.grants, access, tools_));
      denied_names_.insert(grant.name);
    } else if (access[i] == Access::unknown && grant.resource != Resource::topic) {
      report_({Level::warning, "acl", std::format("with this kind of login, check {} by hand", grant.format_acl())});
    }
  }
  if (const auto allowed = std::ranges::count(access, Access::allowed); allowed > 0) {
    const bool has_unknown = denied_names_.empty() && allowed < std::ssize(access);
    report_({Level::ok, "acl",
             std::format("this user has {} of the {} that are needed{}", allowed, access.size(),
                         has_unknown ? "; Kafka does not tell of the rest, as for a topic that does not exist" : "")});
  }
}

void Diagnostics::check_own_topic(const broker::TopicSpec& spec) {
  const auto info = backend_.find_topic(spec.name);
  if (!info) return check_missing_topic(spec);
  Findings findings;
  if (inspector_ != nullptr) {
    findings = validate_topic(
        spec, {inspector_->get_topic_config(spec.name), inspector_->get_replica_count(spec.name), broker_count_},
        tools_);
  }
  if (info->partition_count != spec.partition_count && spec.name != backend_.get_names().coordination_topic) {
    findings.push_back(
        {Level::fault, "topic",
         std::format("{} has {} partitions and needs {}: if it is still unused, delete it and make it again", spec.name,
                     info->partition_count, spec.partition_count)});
  }
  if (findings.empty()) findings.push_back({Level::ok, "topic", spec.name + " is as planned"});
  std::ranges::for_each(findings, report_);
}

void Diagnostics::check_missing_topic(const broker::TopicSpec& spec) try {
  if (inspector_ != nullptr) inspector_->validate_create_topic(spec);
  report_({Level::ok, "topic", spec.name + " does not exist yet, and layby may create it"});
} catch (const broker::DeniedError&) {
  report_({Level::fault, "topic", spec.name + " does not exist, and this user may not create it",
           tools_.format_create_topic(spec)});
} catch (const RefusedError& error) {
  report_({Level::fault, "topic", error.what(), tools_.format_create_topic(spec)});
}

void Diagnostics::check_other_topics(const broker::AccessRequirements& requirements) {
  std::set<std::string> checked_topics = denied_names_;
  for (const broker::TopicSpec& spec : requirements.topics) checked_topics.insert(spec.name);
  for (const Grant& grant : requirements.grants) {
    if (grant.resource != Resource::topic || !checked_topics.insert(grant.name).second) continue;
    if (backend_.find_topic(grant.name)) {
      report_({Level::ok, "topic", grant.name + " exists"});
    } else if (grant.name.starts_with(backend_.get_names().prefix + ".")) {
      report_(
          {Level::warning, "topic",
           grant.name + " does not exist: start the ops or the subscription that it belongs to, or check the names"});
    } else {
      report_({Level::fault, "topic", grant.name + " does not exist: check its name, or create it"});
    }
  }
}

void Diagnostics::check_subscription(const SubscriptionId& id) {
  const Subscription options = workload_.get_subscription(backend_.get_names());
  std::vector<broker::TopicPartition> first_partitions;
  for (const std::string& topic : options.topics) {
    if (backend_.find_topic(topic)) first_partitions.push_back({topic, 0});
  }
  // Throws if the group follows another prefix.
  backend_.get_group_offsets(options.group, first_partitions);
  const auto manifest = subscription::read_manifest(backend_, ledger::Topics{backend_.get_names(), id});
  if (manifest) {
    subscription::check_manifest(backend_, id, *manifest);
  } else {
    subscription::check_group_unowned(backend_, id, options);
  }
  report_({Level::ok, "subscription",
           manifest ? std::format("{} has {}, the group {}, and the topics that it was made with", id.text(),
                                  format_count(manifest->shard_count, "shard", "shards"), options.group)
                    : id.text() + " has not run yet"});
}

}  // namespace layby::cli
