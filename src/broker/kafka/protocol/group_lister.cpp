#include "broker/kafka/protocol/group_lister.hpp"

#include <vector>

namespace layby::broker::kafka {

std::optional<bool> GroupLister::has_members(const std::string& group) {
  const core::Lock lock{mutex_};
  if (!is_login_supported_) return std::nullopt;
  bool is_active = false;
  cluster_->retry({Operation::describe, "describe the group " + group},
                  [&](const Deadline& deadline) LAYBY_REQUIRES(mutex_) {
                    // Half, so that one unresponsive broker leaves time for another.
                    const Deadline attempt_deadline = deadline.limit_to(base_timeout / 2);
                    const std::vector<Endpoint> brokers = session_ ? std::vector<Endpoint>{} : admin_.list_brokers();
                    try {
                      if (!session_) connect(brokers[next_broker_index_++ % brokers.size()], attempt_deadline);
                      is_active = query_coordinator(group, attempt_deadline);
                    } catch (const KafkaException& error) {
                      session_.reset();
                      // A broker that is too old for Session has no such groups.
                      if (error.get_error().code != RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION) return error.get_error();
                    } catch (const RefusedError& error) {
                      session_.reset();
                      is_login_supported_ = false;
                      cluster_->get_logger().debug("cannot list Streams-protocol and share groups: {}", error.what());
                    }
                    return KafkaError{};
                  });
  return is_login_supported_ ? std::optional{is_active} : std::nullopt;
}

bool GroupLister::query_coordinator(const std::string& group, const Deadline& deadline) {
  session_->set_deadline(deadline);
  const Endpoint coordinator =
      protocol::parse_find_coordinator(session_->send_request(protocol::make_find_group_coordinator_request(group)));
  if (coordinator != endpoint_) connect(coordinator, deadline);
  return is_listing_supported_ &&
         protocol::parse_group_is_active(session_->send_request(protocol::make_list_groups_request()), group);
}

void GroupLister::connect(const Endpoint& endpoint, const Deadline& deadline) {
  endpoint_ = endpoint;
  Session& session = session_.emplace(endpoint, cluster_->get_settings(), deadline).log_in();
  is_listing_supported_ = protocol::parse_api_support(session.send_request(protocol::make_api_versions_request()),
                                                      protocol::make_list_groups_request());
}

}  // namespace layby::broker::kafka
