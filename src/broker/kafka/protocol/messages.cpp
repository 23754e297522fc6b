#include "broker/kafka/protocol/messages.hpp"

#include <limits>

#include "broker/wire.hpp"

namespace layby::broker::kafka::protocol {
namespace {

using std::int16_t;
using std::int32_t;

constexpr int16_t fetch_api = 1;
constexpr int16_t add_offsets_api = 25;
constexpr int16_t describe_transactions_api = 65;
constexpr int16_t transactional_id_not_found = 105;
constexpr std::uint64_t no_tags = 0;

wire::Reader make_response_reader(std::string_view bytes) { return {bytes, "Kafka's response"}; }

void check_error_code(int16_t code, std::string_view message = {}) {
  if (code == 0) return;
  // librdkafka has no enumerator for a newer broker's error codes, and reserves the negative ones.
  const bool is_known = code > 0 && code < RD_KAFKA_RESP_ERR_END_ALL;
  throw KafkaException{is_known ? static_cast<rd_kafka_resp_err_t>(code) : RD_KAFKA_RESP_ERR_UNKNOWN,
                       std::string{message}};
}

void check_error(wire::Reader& in) {
  const auto code = in.read_integer<int16_t>();
  check_error_code(code, in.read_sized<int16_t>());
}

void skip_tagged_fields(wire::Reader& in) {
  for (auto tag_count = in.read_varint(); tag_count > 0; --tag_count) {
    in.read_varint();
    in.read_bytes(in.read_varint());
  }
}

enum class CoordinatorType : std::int8_t { group, transaction };

Request make_find_coordinator_request(std::string_view name, CoordinatorType kind) {
  Request request{.api = 10, .version = 2};
  wire::Writer out{request.body};
  out.write_sized<int16_t>(name);
  out.write_integer(static_cast<std::int8_t>(kind));
  return request;
}

}  // namespace

std::string serialize_request(const Request& request, int32_t correlation_id) {
  std::string message;
  wire::Writer header{message};
  header.write_integer(request.api);
  header.write_integer(request.version);
  header.write_integer(correlation_id);
  header.write_sized<int16_t>("layby");
  if (request.flexible) header.write_varint(no_tags);
  std::string framed;
  wire::Writer{framed}.write_sized<int32_t>(message + request.body);
  return framed;
}

std::size_t parse_response_length(std::string_view prefix) {
  constexpr std::size_t max_length = 1024 * 1024;
  const std::size_t length = make_response_reader(prefix).read_integer<std::uint32_t>();
  if (length > max_length)
    throw KafkaException{RD_KAFKA_RESP_ERR__TRANSPORT, "the response is not in Kafka's protocol"};
  return length;
}

std::string_view parse_response_body(const Request& request, int32_t correlation_id, std::string_view response) {
  wire::Reader in = make_response_reader(response);
  if (in.read_integer<int32_t>() != correlation_id) {
    throw KafkaException{RD_KAFKA_RESP_ERR__TRANSPORT, "the response has an unexpected correlation id"};
  }
  if (request.flexible) skip_tagged_fields(in);
  return in.get_remaining();
}

Request make_api_versions_request() { return {.api = 18, .version = 0}; }

int parse_api_versions(std::string_view body) {
  wire::Reader in = make_response_reader(body);
  check_error_code(in.read_integer<int16_t>());
  int major_version = 3;
  for (auto api_count = in.read_integer<int32_t>(); api_count > 0; --api_count) {
    const auto api = in.read_integer<int16_t>();
    const auto min_version = in.read_integer<int16_t>();
    in.read_integer<int16_t>();  // newest version
    if (api == fetch_api && min_version > 0) major_version = 4;
    if (api == describe_transactions_api && min_version == 0) return major_version;
  }
  throw KafkaException{RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION,
                       "the broker is older than Kafka 3.0: it has no DescribeTransactions request"};
}

Request make_sasl_handshake_request(std::string_view mechanism) {
  Request request{.api = 17, .version = 1};
  wire::Writer{request.body}.write_sized<int16_t>(mechanism);
  return request;
}

void parse_sasl_handshake(std::string_view body) {
  check_error_code(make_response_reader(body).read_integer<int16_t>());
}

Request make_sasl_authenticate_request(std::string_view message) {
  Request request{.api = 36, .version = 1};
  wire::Writer{request.body}.write_sized<int32_t>(message);
  return request;
}

std::string parse_sasl_authenticate(std::string_view body) {
  wire::Reader in = make_response_reader(body);
  check_error(in);
  return std::string{in.read_sized<int32_t>()};
}

Request make_find_role_coordinator_request(std::string_view role) {
  return make_find_coordinator_request(role, CoordinatorType::transaction);
}
Request make_find_group_coordinator_request(std::string_view group) {
  return make_find_coordinator_request(group, CoordinatorType::group);
}

Endpoint parse_find_coordinator(std::string_view body) {
  wire::Reader in = make_response_reader(body);
  in.read_integer<int32_t>();  // throttle time
  check_error(in);
  in.read_integer<int32_t>();  // node id
  return {.host = std::string{in.read_sized<int16_t>()}, .port = in.read_integer<int32_t>()};
}

Request make_describe_transaction_request(std::string_view role) {
  constexpr std::uint64_t one_item = 2;
  Request request{.api = describe_transactions_api, .version = 0, .flexible = true};
  wire::Writer out{request.body};
  out.write_varint(one_item);
  out.write_compact(role);
  out.write_varint(no_tags);
  return request;
}

std::optional<Transaction> parse_describe_transaction(std::string_view body) {
  wire::Reader in = make_response_reader(body);
  in.read_integer<int32_t>();  // throttle time
  if (in.read_varint() < 2) throw RefusedError("the DescribeTransactions response is empty");
  const auto code = in.read_integer<int16_t>();
  if (code == transactional_id_not_found) return std::nullopt;
  check_error_code(code);
  in.read_compact();  // transactional id
  const auto state = in.read_compact();
  in.read_integer<int32_t>();  // timeout
  const Time began{Duration{in.read_integer<std::int64_t>()}};
  const Epoch epoch{.producer_id = in.read_integer<std::int64_t>(),
                    .producer_epoch = in.read_integer<int16_t>(),
                    .in_use = state == "Ongoing" || state == "PrepareCommit" || state == "CompleteCommit"};
  // A role has no epoch until its first InitProducerId completes.
  return epoch.producer_epoch < 0 ? std::nullopt : std::optional{Transaction{epoch, began}};
}

bool parse_api_support(std::string_view body, const Request& request) {
  wire::Reader in = make_response_reader(body);
  check_error_code(in.read_integer<int16_t>());
  for (auto api_count = in.read_integer<int32_t>(); api_count > 0; --api_count) {
    const auto api = in.read_integer<int16_t>();
    const auto min_version = in.read_integer<int16_t>();
    const auto max_version = in.read_integer<int16_t>();
    if (api == request.api) return min_version <= request.version && request.version <= max_version;
  }
  return false;
}

Request make_list_groups_request() {
  constexpr std::uint64_t no_items = 1;
  constexpr std::uint64_t two_items = 3;
  Request request{.api = 16, .version = 5, .flexible = true};
  wire::Writer out{request.body};
  out.write_varint(no_items);  // states
  out.write_varint(two_items);
  out.write_compact("streams");
  out.write_compact("share");
  out.write_varint(no_tags);
  return request;
}

bool parse_group_is_active(std::string_view body, std::string_view group) {
  wire::Reader in = make_response_reader(body);
  in.read_integer<int32_t>();  // throttle time
  check_error_code(in.read_integer<int16_t>());
  // A compact array's length is one more than its item count.
  for (auto length = in.read_varint(); length > 1; --length) {
    const auto name = in.read_compact();
    in.read_compact();  // protocol type
    const auto state = in.read_compact();
    in.read_compact();  // group type
    skip_tagged_fields(in);
    if (name == group) return state != "Empty" && state != "Dead";
  }
  return false;
}

Request make_role_probe_request(std::string_view role) {
  Request request{.api = add_offsets_api, .version = 1};
  wire::Writer out{request.body};
  out.write_sized<int16_t>(role);
  out.write_integer(std::numeric_limits<std::int64_t>::max());  // producer id
  out.write_integer(int16_t{0});                                // epoch
  out.write_sized<int16_t>(role);                               // group
  return request;
}

Request make_group_probe_request(std::string_view group) {
  Request request{.api = 12, .version = 1};
  wire::Writer out{request.body};
  out.write_sized<int16_t>(group);
  out.write_integer(int32_t{-1});  // generation
  out.write_sized<int16_t>("layby-probe");
  return request;
}

bool parse_is_denied(const Request& request, std::string_view body) {
  wire::Reader in = make_response_reader(body);
  in.read_integer<int32_t>();  // throttle time
  return in.read_integer<int16_t>() == (request.api == add_offsets_api
                                            ? RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED
                                            : RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED);
}

}  // namespace layby::broker::kafka::protocol
