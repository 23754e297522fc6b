#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "http/message.hpp"
#include "layby/clock.hpp"
#include "layby/log.hpp"

namespace layby::http {

/// PEM files. The certificate is followed by its chain, and the key has no password.
struct TlsFiles {
  std::filesystem::path certificate{};
  std::filesystem::path key{};
};

struct ServerOptions {
  /// HOST:PORT, or [IPV6]:PORT. Port 0 picks a free one.
  std::string listen = "127.0.0.1:0";
  /// They are read again when they change.
  std::optional<TlsFiles> tls{};
  /// Beyond these limits, the response is 431 or 413.
  std::size_t max_header_bytes = 64 * 1024;
  std::size_t max_body_bytes = 16 * 1024 * 1024;
  /// Gets the headers of a request whose body may exceed `small_body_bytes`, and can reject it before that is read. It
  /// must not block or throw.
  std::function<std::optional<Response>(const Request&)> check_large_request{};
  std::size_t small_body_bytes = 64 * 1024;
  /// A further connection evicts one that the server is waiting for: the oldest of the peer that has the
  /// most of those. If all are being handled, it gets 503.
  std::size_t max_connections = 512;
  /// How long a client may stay idle, or take to send a request or to read a response.
  Duration client_timeout = std::chrono::seconds{60};
  /// If the handler has not responded by then, the response is 504.
  Duration handler_timeout = std::chrono::minutes{5};
  LogSink log{};
};

/// Sends a response, from any thread and even after the server is destroyed. The first one counts; dropping every copy
/// without one is 500.
using Respond = std::function<void(Response)>;

/// May block: each call has a thread to itself. An exception is logged, and the response is 500.
using RequestHandler = std::function<Response(const Request&)>;

/// Must not block: it runs on the thread that serves every connection, and responds then or later.
using AsyncRequestHandler = std::function<void(Request, Respond)>;

/// An HTTP/1.1 server with keep-alive. It serves from construction to destruction.
class Server {
 public:
  /// They throw ConfigError for a malformed address or unusable TLS files, and Error if it cannot be listened on.
  Server(ServerOptions options, RequestHandler handler);
  Server(ServerOptions options, AsyncRequestHandler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Stops accepting, waits for handlers that are running, sends the completed responses, and closes every
  /// connection. Wake handlers that block before this.
  ~Server();

  /// "127.0.0.1:8420", with the real port.
  [[nodiscard]] const std::string& get_address() const;
  /// "http://127.0.0.1:8420", or https.
  [[nodiscard]] std::string get_url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace layby::http
