#pragma once

#include <map>
#include <optional>
#include <string>

#include "http/server.hpp"
#include "simulation/scheduler.hpp"

namespace layby::simulation {

/// Carries HTTP requests. The simulator is linked with an `http::Server` that listens here, and not on a socket.
class Network {
 public:
  struct Endpoint {
    Process* process = nullptr;
    http::AsyncRequestHandler handler;
    int running = 0;
  };

  explicit Network(Scheduler& scheduler) : scheduler(scheduler) { current = this; }

  /// None if nothing listens there, or no answer comes in time. The request may still be handled later.
  std::optional<http::Response> request(const std::string& address, http::Request request, Nanos timeout);

  static inline Network* current = nullptr;
  Scheduler& scheduler;
  std::map<std::string, Endpoint> endpoints;
};

}  // namespace layby::simulation
