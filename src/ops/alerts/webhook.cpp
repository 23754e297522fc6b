#include "ops/alerts/webhook.hpp"

#include <format>

#include "core/backoff.hpp"
#include "core/time.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

std::optional<Duration> get_retry_delay(const http::Result& result, int failure_count, Duration age) {
  // These statuses can be specific to this message, which then must not block later ones.
  const int status = result.response.status;
  if ((status == 400 || status == 413 || status == 422) && age >= 1h && failure_count >= 5) return std::nullopt;
  return std::max(core::compute_backoff(1s, 1min, failure_count),
                  std::min<Duration>(http::parse_retry_after(result.response), 1h));
}

Webhook::Webhook(const http::Url& url, std::vector<WebhookSecret> secrets, WebhookCounts& counts, core::Logger log)
    : origin_(url.get_origin()),
      secrets_(std::move(secrets)),
      counts_(counts),
      log_(std::move(log)),
      client_(url, {.max_body_bytes = 4096}) {}

bool Webhook::poll_delivery(const AlertMessage& message, const std::function<std::string()>& body, Time now) {
  if (attempt_.valid()) {
    return attempt_.wait_for(0s) == std::future_status::ready && handle_result(attempt_.get(), message, now);
  }
  if (now < next_attempt_) return false;
  http::Request request{.method = "POST", .body = body()};
  // The receiver compares the timestamp with its own wall clock.
  request.headers = make_webhook_headers(message.id, SystemClock{}.now(), request.body, secrets_);
  request.headers.push_back({"Content-Type", "application/json"});
  const auto result = std::make_shared<std::promise<http::Result>>();
  attempt_ = result->get_future();
  client_.send(request, 15s, [result](http::Result outcome) { result->set_value(std::move(outcome)); });
  return false;
}

// The response body is not logged, because error pages echo the URL.
bool Webhook::handle_result(const http::Result& result, const AlertMessage& message, Time now) {
  const bool has_response = result.kind == http::Result::Kind::responded;
  if (has_response && result.response.status / 100 == 2) {
    ++counts_.delivered;
    log_.info("sent the alert {} to {}", message.id, origin_);
  } else {
    ++counts_.failed;
    const std::string error =
        has_response ? std::format("{} answered {}", origin_, result.response.status) : result.error;
    if (const auto delay = get_retry_delay(result, failure_count_++, now - message.at)) {
      log_.warning("cannot send the alert {}: {}; trying again in {}", message.id, error,
                   core::format_duration(*delay));
      next_attempt_ = now + *delay;
      return false;
    }
    log_.error("gave up on the alert {}: {}", message.id, error);
  }
  failure_count_ = 0;
  return true;
}

}  // namespace layby::ops
