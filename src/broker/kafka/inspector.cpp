#include "broker/kafka/inspector.hpp"

#include <algorithm>
#include <format>

#include "broker/kafka/protocol/session.hpp"
#include "broker/kafka/protocol/transaction_query.hpp"
#include "broker/validation.hpp"

namespace layby::broker::kafka {
namespace {

constexpr Duration connection_timeout = base_timeout / 2;

rd_kafka_AclOperation_t to_acl_operation(Operation operation) {
  switch (operation) {
    case Operation::read:
      return RD_KAFKA_ACL_OPERATION_READ;
    case Operation::write:
      return RD_KAFKA_ACL_OPERATION_WRITE;
    case Operation::describe:
      return RD_KAFKA_ACL_OPERATION_DESCRIBE;
    case Operation::alter_configs:
      return RD_KAFKA_ACL_OPERATION_ALTER_CONFIGS;
    case Operation::create:
      return RD_KAFKA_ACL_OPERATION_CREATE;
    case Operation::remove:
      return RD_KAFKA_ACL_OPERATION_DELETE;
    case Operation::describe_configs:
      break;
  }
  return RD_KAFKA_ACL_OPERATION_DESCRIBE_CONFIGS;
}

Access get_access(const TopicDescription& topic, Operation operation) {
  // DescribeConfigs is the one operation that does not make a topic visible.
  if (topic.is_denied) return operation == Operation::describe_configs ? Access::unknown : Access::denied;
  if (topic.allowed_operations.empty()) return Access::unknown;
  return std::ranges::count(topic.allowed_operations, to_acl_operation(operation)) > 0 ? Access::allowed
                                                                                       : Access::denied;
}

protocol::Request make_probe_request(const Grant& grant) {
  if (grant.resource == Resource::role)
    return protocol::make_role_probe_request(grant.prefixed ? grant.name + "0" : grant.name);
  return grant.operation == Operation::read ? protocol::make_group_probe_request(grant.name)
                                            : protocol::make_find_group_coordinator_request(grant.name);
}

}  // namespace

std::vector<BrokerReport> KafkaInspector::inspect_brokers() {
  std::vector<BrokerReport> reports;
  for (const Endpoint& broker : admin_.list_brokers()) {
    BrokerReport& report = reports.emplace_back(BrokerReport{std::format("{}:{}", broker.host, broker.port)});
    try {
      report.major_version =
          Session{broker, cluster_->get_settings(), Deadline{connection_timeout}}.get_major_version();
    } catch (const KafkaException& error) {
      report.error = error.what();
    }
  }
  return reports;
}

std::vector<Access> KafkaInspector::get_access_results(std::span<const Grant> grants) {
  std::vector<Access> results(grants.size(), Access::unknown);
  std::map<std::string, TopicDescription> topics;
  for (std::size_t i = 0; i < grants.size(); ++i) {
    const Grant& grant = grants[i];
    if (grant.resource != Resource::topic) continue;
    if (!topics.contains(grant.name)) topics[grant.name] = admin_.inspect_topic(grant.name);
    results[i] = get_access(topics[grant.name], grant.operation);
  }
  if (std::ranges::count(grants, Resource::topic, &Grant::resource) < std::ssize(grants)) probe_access(grants, results);
  return results;
}

// Kafka reports no authorized operations for a transactional id, but any broker checks a request's ACL first.
void KafkaInspector::probe_access(std::span<const Grant> grants, std::span<Access> results) {
  for (const Endpoint& broker : admin_.list_brokers()) {
    try {
      Session session{broker, cluster_->get_settings(), Deadline{connection_timeout}};
      session.log_in();
      for (std::size_t i = 0; i < grants.size(); ++i) {
        if (grants[i].resource == Resource::topic) continue;
        check_id(grants[i].resource == Resource::role ? "role" : "group", grants[i].name);
        const protocol::Request request = make_probe_request(grants[i]);
        results[i] =
            protocol::parse_is_denied(request, session.send_request(request)) ? Access::denied : Access::allowed;
      }
      return;
    } catch (const KafkaException& error) {
      cluster_->log_debug("ACCESS", error.what());
    } catch (const RefusedError& error) {
      return cluster_->log_debug("ACCESS", error.what());
    }
  }
}

std::optional<Transaction> KafkaInspector::find_latest_transaction(const std::string& role) {
  check_id("role", role);
  return describe_transaction(*cluster_, admin_.list_brokers(), role);
}

}  // namespace layby::broker::kafka
