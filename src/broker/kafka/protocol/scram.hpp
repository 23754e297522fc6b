#pragma once

#include <string>
#include <string_view>

#include <openssl/types.h>

namespace layby::broker::kafka {

/// The client side of SCRAM authentication (RFC 5802). Like Kafka, it does not normalise the password.
class Scram {
 public:
  Scram(const EVP_MD* digest, std::string_view user, std::string password, std::string nonce);

  [[nodiscard]] std::string get_first_message() const { return "n,," + first_bare_; }
  /// Throws KafkaException if the challenge is malformed, or has a wrong nonce or an iteration count out of range.
  std::string make_final_message(std::string_view challenge);
  /// Throws KafkaException unless the server's signature is valid.
  void verify_server_signature(std::string_view final_message) const;

 private:
  [[nodiscard]] std::string compute_hmac(std::string_view key, std::string_view text) const;

  const EVP_MD* digest_;
  std::string password_;
  std::string nonce_;
  std::string first_bare_;
  std::string server_signature_;
};

}  // namespace layby::broker::kafka
