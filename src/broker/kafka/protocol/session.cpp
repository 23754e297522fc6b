#include "broker/kafka/protocol/session.hpp"

#include <format>

#include <openssl/evp.h>

#include "broker/kafka/protocol/scram.hpp"
#include "core/ids.hpp"
#include "core/text.hpp"

namespace layby::broker::kafka {

Session::Session(const Endpoint& endpoint, const Settings& settings, const Deadline& deadline)
    : settings_(settings),
      socket_(endpoint, settings, deadline),
      major_version_(protocol::parse_api_versions(send_request(protocol::make_api_versions_request()))) {}

std::string Session::send_request(const protocol::Request& request) {
  socket_.write(protocol::serialize_request(request, ++correlation_id_));
  const std::string response = socket_.read(protocol::parse_response_length(socket_.read(4)));
  return std::string{protocol::parse_response_body(request, correlation_id_, response)};
}

Session& Session::log_in() {
  if (!settings_.get("security.protocol").starts_with("sasl")) return *this;
  const std::string mechanism = settings_.get("sasl.mechanisms");
  const std::string user = settings_.get("sasl.username");
  const std::string password = settings_.get("sasl.password");
  if (mechanism != "PLAIN" && mechanism != "SCRAM-SHA-256" && mechanism != "SCRAM-SHA-512") {
    throw RefusedError(
        std::format("describing a role or listing groups needs SASL PLAIN or SCRAM, or a client certificate, not {}",
                    core::escape_control_chars(mechanism)));
  }
  protocol::parse_sasl_handshake(send_request(protocol::make_sasl_handshake_request(mechanism)));
  if (mechanism == "PLAIN") {
    authenticate('\0' + user + '\0' + password);
    return *this;
  }
  Scram scram{mechanism.ends_with("256") ? EVP_sha256() : EVP_sha512(), user, password, core::generate_uuid()};
  scram.verify_server_signature(authenticate(scram.make_final_message(authenticate(scram.get_first_message()))));
  return *this;
}

std::string Session::authenticate(std::string_view message) {
  return protocol::parse_sasl_authenticate(send_request(protocol::make_sasl_authenticate_request(message)));
}

}  // namespace layby::broker::kafka
