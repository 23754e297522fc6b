#include "core/ids.hpp"

#include <algorithm>
#include <array>
#include <format>

#include <boost/uuid/basic_random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <unistd.h>

#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::core {

namespace {

/// The kernel's generator. std::random_device prefers an instruction that takes 10 µs or more on some virtual machines.
struct KernelEntropySource {
  using result_type = std::uint64_t;

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() const { return generate_seed(); }
};

}  // namespace

std::string generate_uuid() {
  return boost::uuids::to_string(boost::uuids::basic_random_generator<KernelEntropySource>{}());
}

std::uint64_t generate_seed() {
  std::uint64_t seed = 0;
  if (getentropy(&seed, sizeof seed) != 0) throw Error("getentropy failed: allow the getrandom system call");
  return seed;
}

std::string generate_process_name() {
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);
  return std::format("{}-{}-{}", escape_control_chars(host.data()), getpid(), generate_uuid().substr(0, 8));
}

std::string compute_sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string compute_hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(bytes.data()),
           bytes.size(), reinterpret_cast<unsigned char*>(mac.data()), nullptr) == nullptr) {
    throw Error("OpenSSL has no HMAC-SHA256: check its configuration");
  }
  return mac;
}

void check_name(std::string_view kind, std::string_view name) {
  const auto is_allowed = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'; };
  if (name.empty() || name.size() > 64 || !std::ranges::all_of(name, is_allowed)) {
    throw ConfigError(std::format("the {} name '{}' is not valid: use 1 to 64 lowercase letters, digits and dashes",
                                  kind, escape_control_chars(truncate_utf8(name, 80))));
  }
}

}  // namespace layby::core
