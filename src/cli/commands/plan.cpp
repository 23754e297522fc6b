#include <algorithm>
#include <format>
#include <memory>
#include <tuple>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/io/printing.hpp"
#include "cli/options/broker_options.hpp"
#include "cli/plan/kafka_tools.hpp"
#include "cli/plan/workload.hpp"
#include "core/join.hpp"
#include "subscription/node/setup.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;
using broker::Resource;

struct PlanOptions {
  BrokerOptions broker;
  Workload workload;
  KafkaTools tools;
  int partitions = 8;
  bool json = false;
};

std::string_view get_resource_type_name(Resource resource) {
  return resource == Resource::topic ? "Topic" : resource == Resource::group ? "Group" : "TransactionalId";
}

json::object make_plan_json(const broker::AccessRequirements& requirements, const KafkaTools& tools) {
  json::array topics;
  for (const broker::TopicSpec& spec : requirements.topics) {
    json::object config;
    for (const auto& [name, value] : tools.get_topic_settings(spec)) config[name] = value;
    topics.push_back(json::object{{"name", spec.name},
                                  {"partitions", spec.partition_count},
                                  {"replication_factor", tools.replication_factor},
                                  {"config", config}});
  }
  json::array acls;
  for (const broker::Grant& grant : requirements.grants) {
    acls.push_back(json::object{{"principal", tools.principal ? json::value(*tools.principal) : nullptr},
                                {"resource_type", get_resource_type_name(grant.resource)},
                                {"resource_name", grant.name},
                                {"pattern_type", grant.prefixed ? "prefixed" : "literal"},
                                {"operation", get_operation_name(grant.operation)}});
  }
  return {{"topics", topics}, {"acls", acls}};
}

std::string format_plan_script(const broker::AccessRequirements& requirements, const PlanOptions& options) {
  const KafkaTools& tools = options.tools;
  std::string text = std::format("# The topics and ACLs for layby {}. It is safe to run these commands again.\n",
                                 core::join(options.workload.get_job_names(), " and "));
  if (!tools.bootstrap) text += "# Set BOOTSTRAP to a broker's host:port, or give plan -b.\n";
  if (!tools.principal) text += "# Set PRINCIPAL to the Kafka user, such as User:shop, or give plan --principal.\n";
  if (const auto id = options.workload.find_run_subscription()) {
    const std::string ledger = ledger::Topics{options.broker.get_names(), *id}.ledger();
    text += std::format(
        "# At most {} nodes can share the work, and that cannot change later: see --partitions and --shards.\n"
        "# Ops needs access too: see layby plan ops, with the same options.\n",
        std::ranges::find(requirements.topics, ledger, &broker::TopicSpec::name)->partition_count);
  }
  if (const auto id = options.workload.find_group_subscription(); id && options.workload.get_group().empty()) {
    text += std::format("# This is for the consumer group {}. If the subscription has another, give plan --group.\n",
                        options.workload.get_subscription(options.broker.get_names()).group);
  }
  for (const broker::TopicSpec& spec : requirements.topics) text += "\n" + tools.format_create_topic(spec) + "\n";
  for (const std::string& command : tools.format_add_acls(requirements.grants)) text += "\n" + command + "\n";
  return text;
}

int run_plan(PlanOptions options) {
  if (options.workload.get_job_names().empty()) {
    throw ConfigError("say what to plan for: --service and --topic for a subscription, ops, or --role for an election");
  }
  if (options.partitions < 1) throw ConfigError("--partitions must be at least 1");
  // The plan uses none of the file's properties, but an invalid path must still be reported.
  std::ignore = options.broker.read_kafka_config();
  options.tools.bootstrap = options.broker.get_servers();
  options.tools.validate();
  const broker::AccessRequirements requirements = options.workload.get_requirements(
      options.broker.get_names(), subscription::get_default_shard_count(options.partitions));
  if (options.json) {
    print_json_line(make_plan_json(requirements, options.tools));
  } else {
    write_output(format_plan_script(requirements, options));
  }
  return 0;
}

}  // namespace

void add_plan_command(Command& root) {
  const auto options = std::make_shared<PlanOptions>();
  Command& command = root.add_subcommand("plan", "Print the topics and ACLs that a job needs, without asking a broker");
  options->workload.add_to(command);
  command.add_option("--partitions", options->partitions,
                     "The partition count of the largest --topic, for the shard count");
  options->tools.add_to(command);
  command.add_flag("--json", options->json, "Print one JSON object instead of commands");
  options->broker.add_to(command);
  command.set_action([options](const CommandContext&) { return run_plan(*options); });
}

}  // namespace layby::cli
