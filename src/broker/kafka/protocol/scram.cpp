#include "broker/kafka/protocol/scram.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <functional>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "broker/kafka/kafka_error.hpp"
#include "core/text.hpp"

namespace layby::broker::kafka {
namespace {

const unsigned char* as_input(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* as_output(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

/// The value of `name` in "a=1,b=2", or an empty string.
std::string_view find_attribute(std::string_view message, std::string_view name) {
  while (!message.empty()) {
    const std::string_view field = message.substr(0, message.find(','));
    if (field.starts_with(name)) return field.substr(name.size());
    message.remove_prefix(std::min(field.size() + 1, message.size()));
  }
  return {};
}

}  // namespace

Scram::Scram(const EVP_MD* digest, std::string_view user, std::string password, std::string nonce)
    : digest_(digest), password_(std::move(password)), nonce_(std::move(nonce)) {
  std::string name{user};
  boost::replace_all(name, "=", "=3D");
  boost::replace_all(name, ",", "=2C");
  first_bare_ = std::format("n={},r={}", name, nonce_);
}

std::string Scram::compute_hmac(std::string_view key, std::string_view text) const {
  std::string mac(EVP_MD_get_size(digest_), '\0');
  HMAC(digest_, key.data(), static_cast<int>(key.size()), as_input(text), text.size(), as_output(mac), nullptr);
  return mac;
}

std::string Scram::make_final_message(std::string_view challenge) {
  const std::string_view nonce = find_attribute(challenge, "r=");
  const std::string salt = core::from_base64(find_attribute(challenge, "s=")).value_or("");
  const std::string_view digits = find_attribute(challenge, "i=");
  int iteration_count = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), iteration_count);
  if (!nonce.starts_with(nonce_) || salt.empty() || iteration_count < 4096 || iteration_count > 1'000'000) {
    throw KafkaException{RD_KAFKA_RESP_ERR__AUTHENTICATION, "the broker's SCRAM challenge is not valid"};
  }

  std::string salted_password(EVP_MD_get_size(digest_), '\0');
  PKCS5_PBKDF2_HMAC(password_.data(), static_cast<int>(password_.size()), as_input(salt), static_cast<int>(salt.size()),
                    iteration_count, digest_, static_cast<int>(salted_password.size()), as_output(salted_password));
  const std::string client_key = compute_hmac(salted_password, "Client Key");
  std::string stored_key(client_key.size(), '\0');
  EVP_Digest(client_key.data(), client_key.size(), as_output(stored_key), nullptr, digest_, nullptr);

  const std::string message_without_proof = std::format("c=biws,r={}", nonce);
  const std::string auth_message = std::format("{},{},{}", first_bare_, challenge, message_without_proof);
  server_signature_ = compute_hmac(compute_hmac(salted_password, "Server Key"), auth_message);
  std::string proof = compute_hmac(stored_key, auth_message);
  std::ranges::transform(proof, client_key, proof.begin(), std::bit_xor<char>{});
  return std::format("{},p={}", message_without_proof, core::to_base64(proof));
}

void Scram::verify_server_signature(std::string_view final_message) const {
  const std::string signature = core::from_base64(find_attribute(final_message, "v=")).value_or("");
  if (signature.empty() || signature.size() != server_signature_.size() ||
      CRYPTO_memcmp(signature.data(), server_signature_.data(), signature.size()) != 0) {
    throw KafkaException{RD_KAFKA_RESP_ERR__AUTHENTICATION, "the broker's SCRAM signature is not valid"};
  }
}

}  // namespace layby::broker::kafka
