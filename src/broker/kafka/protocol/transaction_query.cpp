#include "broker/kafka/protocol/transaction_query.hpp"

#include "broker/kafka/protocol/session.hpp"

namespace layby::broker::kafka {
namespace {

std::optional<Transaction> describe_via_broker(const Endpoint& broker, const Settings& settings,
                                               const std::string& role, const Deadline& deadline) {
  std::optional<Session> session{std::in_place, broker, settings, deadline};
  const Endpoint coordinator = protocol::parse_find_coordinator(
      session->log_in().send_request(protocol::make_find_role_coordinator_request(role)));
  if (coordinator != broker) session.emplace(coordinator, settings, deadline).log_in();
  return protocol::parse_describe_transaction(session->send_request(protocol::make_describe_transaction_request(role)));
}

}  // namespace

std::optional<Transaction> describe_transaction(Cluster& cluster, std::span<const Endpoint> brokers,
                                                const std::string& role) {
  std::optional<Transaction> transaction;
  std::size_t broker_index = 0;
  cluster.retry({Operation::describe, "describe the role " + role}, [&](const Deadline& deadline) {
    // Half, so that one unresponsive broker leaves time for another.
    const Deadline attempt_deadline = deadline.limit_to(base_timeout / 2);
    try {
      transaction =
          describe_via_broker(brokers[broker_index++ % brokers.size()], cluster.get_settings(), role, attempt_deadline);
      return KafkaError{};
    } catch (const KafkaException& error) {
      return error.get_error();
    }
  });
  return transaction;
}

}  // namespace layby::broker::kafka
