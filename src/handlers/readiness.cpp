#include <atomic>
#include <format>
#include <memory>

#include "core/logger.hpp"
#include "handlers/handlers.hpp"
#include "http/client.hpp"

namespace layby::handlers {
namespace {

constexpr Duration check_timeout = std::chrono::seconds{2};

/// `find_error` returns the reason why the server is not ready, or none.
template <class FindError>
std::function<bool()> make_readiness_check(const http::Url& url, LogSink sink, const FindError& find_error) {
  return [client = std::make_shared<http::Client>(url, http::ClientOptions{.max_body_bytes = 64 * 1024}),
          was_ready = std::make_shared<std::atomic<bool>>(true), log = core::Logger{std::move(sink)}, find_error] {
    const std::optional<std::string> error = find_error(*client);
    const bool changed = was_ready->exchange(!error) != !error;
    if (changed && error) log.warning("waiting for the handler: {}", *error);
    if (changed && !error) log.info("the handler is ready");
    return !error;
  };
}

}  // namespace

std::function<bool()> make_http_readiness_check(const std::string& url, LogSink log) {
  const http::Url parsed_url = http::parse_url(url);
  return make_readiness_check(
      parsed_url, std::move(log), [parsed_url](http::Client& client) -> std::optional<std::string> {
        const http::Result result = client.send_and_wait({}, check_timeout);
        if (result.kind != http::Result::Kind::responded) return result.error;
        if (result.response.status / 100 == 2) return std::nullopt;
        return std::format("its ready URL at {} returns HTTP {}", parsed_url.get_origin(), result.response.status);
      });
}

std::function<bool()> make_tcp_readiness_check(const std::string& url, LogSink log) {
  return make_readiness_check(http::parse_url(url), std::move(log),
                              [](http::Client& client) { return client.probe_connection(check_timeout); });
}

}  // namespace layby::handlers
