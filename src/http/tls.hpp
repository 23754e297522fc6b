#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>

#include <openssl/ssl.h>

#include "core/logger.hpp"
#include "http/server.hpp"

namespace layby::http {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

/// Verifies servers against the authorities in a PEM file, or else OpenSSL's store. Throws ConfigError.
TlsContext make_client_tls_context(const std::optional<std::filesystem::path>& authorities);

/// A server's certificate and key, which are reloaded when their files change. For one thread at a time.
class ServerTls {
 public:
  /// Throws ConfigError.
  ServerTls(TlsFiles files, core::Logger log);

  /// For a new connection. While the files are unusable, as halfway through a renewal, it returns the previous context.
  SSL_CTX* get_context();

 private:
  using WriteTimes = std::array<std::filesystem::file_time_type, 2>;
  [[nodiscard]] WriteTimes get_write_times() const;

  TlsFiles files_;
  core::Logger log_;
  WriteTimes write_times_ = get_write_times();
  TlsContext context_;
};

}  // namespace layby::http
