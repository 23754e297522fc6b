#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "broker/inspector.hpp"
#include "broker/kafka/cluster.hpp"

/// The requests that librdkafka does not offer. Each `parse_` function takes the body of a response. It throws
/// KafkaException for an error code in it, and RefusedError if it is malformed.
namespace layby::broker::kafka::protocol {

struct Request {
  std::int16_t api = 0;
  std::int16_t version = 0;
  /// Whether the headers of the request and its response end in tagged fields.
  bool flexible = false;
  std::string body{};
};

/// The serialized request, with its length prefix.
std::string serialize_request(const Request& request, std::int32_t correlation_id);
/// Parses a response's 4-byte length prefix. Throws KafkaException if it is above 1 MiB.
std::size_t parse_response_length(std::string_view prefix);
std::string_view parse_response_body(const Request& request, std::int32_t correlation_id, std::string_view response);

Request make_api_versions_request();
/// Returns Kafka's major version, 3 or 4. Throws unless the broker can describe transactions.
int parse_api_versions(std::string_view body);

Request make_sasl_handshake_request(std::string_view mechanism);
void parse_sasl_handshake(std::string_view body);

Request make_sasl_authenticate_request(std::string_view message);
std::string parse_sasl_authenticate(std::string_view body);

Request make_find_role_coordinator_request(std::string_view role);
Endpoint parse_find_coordinator(std::string_view body);

Request make_describe_transaction_request(std::string_view role);
std::optional<Transaction> parse_describe_transaction(std::string_view body);

/// Whether the broker, according to its ApiVersions response, accepts the API and version of `request`.
bool parse_api_support(std::string_view body, const Request& request);

/// Lists the Streams-protocol and share groups of one coordinator that the user may describe.
Request make_list_groups_request();
/// Whether `group` is listed, in a state that has members.
bool parse_group_is_active(std::string_view body, std::string_view group);

// Requests that require an ACL and have no effect.
/// Write on the transactional id: AddOffsetsToTxn, from a producer that cannot exist.
Request make_role_probe_request(std::string_view role);
/// Read on the group: the Heartbeat of a member that cannot exist.
Request make_group_probe_request(std::string_view group);
/// Describe on the group.
Request make_find_group_coordinator_request(std::string_view group);
/// Whether the ACL is missing. Never throws KafkaException.
bool parse_is_denied(const Request& request, std::string_view body);

}  // namespace layby::broker::kafka::protocol
