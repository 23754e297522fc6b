#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "core/logger.hpp"
#include "http/client.hpp"
#include "ops/alerts/alert.hpp"
#include "ops/alerts/signature.hpp"

namespace layby::ops {

/// The results of a replica's delivery attempts. Thread-safe.
struct WebhookCounts {
  std::atomic<std::uint64_t> delivered = 0;
  std::atomic<std::uint64_t> failed = 0;
};

/// The delay after a failed attempt for a message of this `age` with `failure_count` earlier failures. None to abandon
/// the message.
std::optional<Duration> get_retry_delay(const http::Result& result, int failure_count, Duration age);

/// Delivers one message at a time to a webhook, without blocking. It logs only the URL's origin. For the leader's
/// thread only.
class Webhook {
 public:
  Webhook(const http::Url& url, std::vector<WebhookSecret> secrets, WebhookCounts& counts, core::Logger log);

  /// Starts an attempt if one is due. Call it with the same `message` until it returns true: delivered or abandoned.
  bool poll_delivery(const AlertMessage& message, const std::function<std::string()>& body, Time now);

 private:
  bool handle_result(const http::Result& result, const AlertMessage& message, Time now);

  std::string origin_;
  std::vector<WebhookSecret> secrets_;
  WebhookCounts& counts_;
  core::Logger log_;
  http::Client client_;
  std::future<http::Result> attempt_;
  int failure_count_ = 0;
  Time next_attempt_{};
};

}  // namespace layby::ops
