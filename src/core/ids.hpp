#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace layby::core {

std::string generate_uuid();

std::uint64_t generate_seed();

/// Returns HOSTNAME-PID-SUFFIX, where the suffix is random.
std::string generate_process_name();

/// The 32 bytes of the SHA-256 digest.
std::string compute_sha256(std::string_view bytes);

/// The 32 bytes of the HMAC-SHA256.
std::string compute_hmac_sha256(std::string_view key, std::string_view bytes);

/// Throws ConfigError unless `name` matches [a-z0-9-]{1,64}. `kind` is for the message, such as "service".
void check_name(std::string_view kind, std::string_view name);

}  // namespace layby::core
