#pragma once

#include <functional>
#include <string>

#include "layby/clock.hpp"
#include "layby/delivery.hpp"
#include "layby/log.hpp"

/// The handlers of `layby run`. Give each the subscription's `timeout`. Destroying a handler's last copy ends its open
/// calls. Every function throws ConfigError.
namespace layby::handlers {

struct HttpOptions {
  std::string url{};
  Duration timeout = std::chrono::seconds{30};
};

/// POSTs each record as a CloudEvent. Closing a connection would not stop the server's work, so a request stays open,
/// and its key busy, for up to ten times `timeout`.
AsyncHandler make_http_handler(const HttpOptions& options);

struct ExecOptions {
  std::string command{};
  Duration timeout = std::chrono::seconds{30};
  LogSink log{};
  /// Logs the standard error of a command that succeeds, which can hold payload.
  bool expose_details = false;
};

/// Runs `sh -c command` for each record, and kills it after `timeout`. It refuses a command that sh cannot parse, or
/// whose program is missing.
AsyncHandler make_exec_handler(const ExecOptions& options);

// For Subscription::ready. They block for two seconds at most, and log each change of their result with its reason.

/// Ready while a GET of `url` returns 2xx.
std::function<bool()> make_http_readiness_check(const std::string& url, LogSink log);

/// Ready while the host and port of `url` accept a connection.
std::function<bool()> make_tcp_readiness_check(const std::string& url, LogSink log);

}  // namespace layby::handlers
