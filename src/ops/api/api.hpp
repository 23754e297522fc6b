#pragma once

#include <functional>
#include <stop_token>

#include "core/elastic_thread_pool.hpp"
#include "http/server.hpp"
#include "ops/access/authenticator.hpp"
#include "ops/access/request_quota.hpp"
#include "ops/access/token_throttle.hpp"
#include "ops/api/long_poll_queue.hpp"
#include "ops/readers/archive_reader.hpp"
#include "ops/readers/heartbeat_reader.hpp"
#include "ops/readers/held_reader.hpp"
#include "ops/readers/role_reader.hpp"

namespace layby::ops {

struct Endpoint;

/// The HTTP API of one replica: it authenticates each request and runs its route's handler on a worker thread.
/// Thread-safe; it has no lock, and each member synchronizes itself.
class Api {
 public:
  Api(const Context& context, const Authenticator& authenticator, std::function<Health()> get_health);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  ~Api() { shut_down(); }

  /// Does not block.
  void handle_request(http::Request request, const http::Respond& respond);

  /// Rejects a large body before it is read, unless the caller is an operator.
  [[nodiscard]] std::optional<http::Response> check_large_body(const http::Request& head);

  /// Ends every long poll, completes the open requests, and rejects later ones.
  void shut_down();

 private:
  /// Records a wrong credential. Returns true if the response must not yet reveal whether it is valid.
  bool check_throttle(const http::Request& request, Credential credential);
  void route_request(http::Request request, http::Target target, const http::Respond& respond);
  void run_handler(const Endpoint& endpoint, const RequestContext& call, const http::Respond& send);
  void wait_until_loaded() const;

  const Context& context_;
  const Authenticator& authenticator_;
  RequestQuota quota_;
  TokenThrottle throttle_;
  std::function<Health()> get_health_;
  std::stop_source stop_;
  HeldReader held_reader_;
  ArchiveReader archive_reader_{context_.backend};
  RoleReader role_reader_{context_};
  HeartbeatReader heartbeat_reader_{context_};
  LongPollQueue long_polls_;
  core::ElasticThreadPool workers_{512};
};

}  // namespace layby::ops
