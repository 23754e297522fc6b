#include <memory>
#include <mutex>
#include <vector>

#include "core/hard_timeout.hpp"
#include "core/scheduling.hpp"
#include "handlers/cloud_event.hpp"
#include "handlers/handlers.hpp"
#include "handlers/http_verdict.hpp"
#include "http/client.hpp"

namespace layby::handlers {
namespace {

class HttpHandler {
 public:
  HttpHandler(const http::Url& url, Duration timeout)
      : verdict_mapper_(url),
        hard_timeout_(core::hard_timeout_factor * timeout),
        // A connection attempt must fail before the subscription times the call out, or it would park the key.
        client_(
            url,
            {.max_body_bytes = 64 * 1024, .probe_after_disconnect = true, .connect_timeout = timeout - timeout / 5}) {}

  void deliver(const Delivery& delivery, const Completion& complete) {
    // Otherwise each response of a burst would wake this thread and let it preempt the client's.
    thread_local std::once_flag first_call;
    std::call_once(first_call, core::set_batch_scheduling);
    http::RequestText request = client_.begin_request("POST");
    add_cloud_event_headers(delivery, request);
    client_.send(std::move(request), delivery.value(), hard_timeout_,
                 [this, complete](const http::Result& result) { complete(verdict_mapper_.to_verdict(result)); });
  }

 private:
  HttpVerdictMapper verdict_mapper_;
  Duration hard_timeout_;
  http::Client client_;
};

}  // namespace

AsyncHandler make_http_handler(const HttpOptions& options) {
  return [handler = std::make_shared<HttpHandler>(http::parse_url(options.url), options.timeout)](
             const Delivery& delivery, const Completion& complete) { handler->deliver(delivery, complete); };
}

}  // namespace layby::handlers
