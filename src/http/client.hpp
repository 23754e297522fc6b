#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "http/message.hpp"
#include "http/url.hpp"
#include "layby/clock.hpp"

namespace layby::http {

/// The outcome of a request.
struct Result {
  enum class Kind {
    responded,
    unreachable,  ///< No connection could be made, so the server saw nothing.
    no_response,  ///< The request was sent, or part of it, and may have had its effect.
  };

  Kind kind = Kind::responded;
  Response response{};
  /// The body went past the client's limit, and `response` has only its start.
  bool truncated = false;
  /// With `no_response`: the server also refuses new connections.
  bool server_down = false;
  /// Why there is no response. It names the URL's origin, and nothing else of it.
  std::string error{};
  /// It is unreachable because the handshake failed, or its certificate was refused.
  bool tls_failed = false;
};

struct ClientOptions {
  std::size_t max_body_bytes = 64 * 1024 * 1024;
  /// After a connection breaks, opens another one to determine `server_down`.
  bool probe_after_disconnect = false;
  /// A PEM file of the authorities to trust, instead of OpenSSL's store.
  std::optional<std::filesystem::path> ca_file{};
  /// A request that has no connection after this time is `unreachable`, however long its own timeout is.
  Duration connect_timeout = Duration::max();
};

/// Sends requests to one server over keep-alive connections, one for each open request. It follows no redirect and
/// uses no proxy. An https server's certificate must match its name and chain to OpenSSL's trust store, which
/// SSL_CERT_FILE and SSL_CERT_DIR replace. Any thread may call it.
class Client {
 public:
  /// Throws ConfigError if the authorities cannot be read.
  explicit Client(Url url, ClientOptions options = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  /// Fails the open requests. Do not destroy a client from one of its callbacks.
  ~Client();

  /// Calls `callback` once, on the client's thread, where it must not block or throw. If a connection that was kept
  /// alive closes before the first byte of a response, the request is sent once more on a new one, so it must be safe
  /// to repeat. Throws ConfigError for a method, target or header that HTTP cannot carry.
  void send(const Request& request, Duration timeout, std::function<void(Result)> callback);

  /// The same in two steps, for a caller that sends so many that a list of headers would cost too much. `begin_request`
  /// has the URL's target and the client's own headers.
  [[nodiscard]] RequestText begin_request(std::string_view method) const;
  void send(RequestText request, std::string_view body, Duration timeout, std::function<void(Result)> callback);

  /// Like `send`, and waits.
  Result send_and_wait(const Request& request, Duration timeout);

  /// Opens and closes a connection, with its TLS handshake. Returns the error, if there is one.
  std::optional<std::string> probe_connection(Duration timeout);

 private:
  class Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace layby::http
