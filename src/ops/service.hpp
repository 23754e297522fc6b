#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "http/server.hpp"
#include "layby/broker.hpp"
#include "layby/clock.hpp"
#include "layby/log.hpp"
#include "ops/access/authenticator.hpp"
#include "ops/alerts/options.hpp"

namespace layby::ops {

inline constexpr std::string_view default_listen = "127.0.0.1:8420";

struct ServiceOptions {
  std::string context = "ops";
  /// HOST:PORT. Port 0 picks a free one.
  std::string listen{default_listen};
  /// There must be at least one.
  TokenStore tokens{};
  std::optional<SignOnOptions> sign_on{};
  std::optional<http::TlsFiles> tls{};
  /// The URL that browsers use, if it differs from `listen`.
  std::optional<http::Url> public_url{};
  std::optional<AlertOptions> alerts{};
  /// The maximum time for which a dead leader prevents another replica from leading.
  Duration lease = std::chrono::seconds{5};
  /// How long resolved entries and their history are kept.
  Duration keep_resolved = std::chrono::days{30};
  /// Gives viewers and alerts the detail of each failure, which can hold payload.
  bool expose_details = false;
  LogSink log = log_to_stderr();
  /// Called at most once, from one of the service's threads, on a fatal error. It must not destroy the service.
  std::function<void()> on_failure{};
};

/// One replica of an ops context. It serves the API from construction to destruction, and tolerates broker outages.
///
/// It owns the view, the HTTP server and three threads: the log follower, the leader's, and the health check's. One
/// mutex guards the health state, and no other lock is taken under it. Any thread may call the methods.
class Service {
 public:
  /// Creates the context's topics if they are missing. Throws ConfigError, BrokerError, IntegrityError, or Error if it
  /// cannot listen.
  Service(Broker broker, ServiceOptions options);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// "http://127.0.0.1:8420" or https, with the real port.
  [[nodiscard]] std::string get_url() const;

  /// Rethrows the fatal error, if there was one.
  void throw_if_failed() const;

 private:
  class Replica;
  std::unique_ptr<Replica> replica_;
};

}  // namespace layby::ops
