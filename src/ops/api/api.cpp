#include "ops/api/api.hpp"

#include "core/auto_reset_event.hpp"
#include "ops/access/console.hpp"
#include "ops/api/routes.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

namespace {

http::Response add_security_headers(http::Response response) {
  response.headers.push_back({"Cache-Control", "no-store"});
  response.headers.push_back({"X-Content-Type-Options", "nosniff"});
  response.headers.push_back({"Cross-Origin-Resource-Policy", "same-origin"});
  return response;
}

}  // namespace

Api::Api(const Context& context, const Authenticator& authenticator, std::function<Health()> get_health)
    : context_(context),
      authenticator_(authenticator),
      get_health_(std::move(get_health)),
      held_reader_(context.backend),
      long_polls_(context, stop_.get_token()) {}

void Api::shut_down() {
  stop_.request_stop();
  workers_.join();
  long_polls_.finish();
}

std::optional<http::Response> Api::check_large_body(const http::Request& head) try {
  if (check_throttle(head, authenticator_.classify_credential(head))) {
    throw HttpError(429, "too many requests with invalid tokens from this address; the token was not checked");
  }
  if (authenticator_.authenticate(head).access == Access::operate) return std::nullopt;
  throw HttpError(403, "a viewer cannot send a body that is chunked or over 64 KiB");
} catch (const std::exception&) {
  return add_security_headers(make_error_response(context_.logger));
}

bool Api::check_throttle(const http::Request& request, Credential credential) {
  if (credential == Credential::unguessable) return false;
  const Time now = context_.clock.now();
  const bool is_throttled = throttle_.is_throttled(request.peer, now);
  if (credential == Credential::wrong && throttle_.record_failure(request.peer, now)) {
    context_.logger.warning("ops throttles peer={} after repeated invalid tokens", request.peer);
  }
  return is_throttled;
}

void Api::handle_request(http::Request request, const http::Respond& respond) try {
  http::Target target = http::parse_target(request.target);
  const Endpoint* endpoint = find_endpoint(request.method, target);
  if ((endpoint != nullptr && !endpoint->required_access) ||
      !check_throttle(request, authenticator_.classify_credential(request, get_page_cookie(request, target)))) {
    return route_request(std::move(request), std::move(target), respond);
  }
  // WWW-Authenticate stays, and tells a client that the same token will not work later.
  const http::Respond respond_throttled = [respond,
                                           has_token = get_bearer_token(request).has_value()](http::Response response) {
    if (has_token && response.status == 401) {
      response.status = 429;
      response.headers.push_back({"Retry-After", "1"});
    }
    respond(std::move(response));
  };
  auto reservation = throttle_.reserve_delay(request.peer, context_.clock.now());
  const bool is_started = workers_.try_submit([this, request, target, respond_throttled, reservation]() mutable {
    core::sleep_for(TokenThrottle::delay, stop_.get_token());
    reservation.reset();
    route_request(std::move(request), std::move(target), respond_throttled);
  });
  if (!is_started) throw HttpError(503, "ops has no free worker thread or is stopping: retry the request");
} catch (const std::exception&) {
  respond(add_security_headers(make_error_response(context_.logger)));
}

// A request that is rejected here does not use a worker thread.
void Api::route_request(http::Request request, http::Target target, const http::Respond& respond) try {
  if (auto page = serve_console(authenticator_, request, target)) {
    respond(add_security_headers(std::move(*page)));
    return;
  }
  const Endpoint* endpoint = find_endpoint(request.method, target);
  const bool is_public = endpoint != nullptr && !endpoint->required_access;
  const Principal principal = is_public ? Principal{.access = Access::view} : authenticator_.authenticate(request);
  if (endpoint == nullptr) throw HttpError(404, "the API has no such method and path: see /v1/openapi.json");
  if (endpoint->required_access == Access::operate && principal.access != Access::operate) {
    throw HttpError(403, "a viewer can neither read payloads nor send actions: this route requires the operator role");
  }
  const http::Respond send = [respond, quota_reservation = is_public ? nullptr : quota_.admit_request(principal)](
                                 http::Response response) { respond(add_security_headers(std::move(response))); };
  const bool is_started = workers_.try_submit([=, this, request = std::move(request), target = std::move(target)] {
    run_handler(*endpoint,
                {context_, held_reader_, archive_reader_, role_reader_, heartbeat_reader_, get_health_,
                 stop_.get_token(), request, target, principal},
                send);
  });
  if (!is_started) throw HttpError(503, "ops has no free worker thread or is stopping: retry the request");
} catch (const std::exception&) {
  respond(add_security_headers(make_error_response(context_.logger)));
}

void Api::run_handler(const Endpoint& endpoint, const RequestContext& call, const http::Respond& send) try {
  if (endpoint.reads_view) wait_until_loaded();
  RouteResult route_result = endpoint.handler(call);
  if (auto* long_poll = std::get_if<LongPoll>(&route_result)) {
    const auto result = long_poll->poll(long_poll->timeout == 0s);
    result ? send(make_json_response(*result)) : long_polls_.add_request(std::move(*long_poll), send);
  } else if (auto* response = std::get_if<http::Response>(&route_result)) {
    send(std::move(*response));
  } else {
    send(make_json_response(std::get<boost::json::object>(route_result)));
  }
} catch (const std::exception&) {
  send(make_error_response(context_.logger));
}

// Loading usually takes under 2 s, so a request waits that long before it gets status 503.
void Api::wait_until_loaded() const {
  const Time deadline = context_.clock.now() + 2s;
  for (Health health = get_health_(); !health.loaded; health = get_health_()) {
    if (context_.clock.now() > deadline || !core::sleep_for(10ms, stop_.get_token())) {
      throw HttpError(503, health.error.value_or(health.leader ? "ops is still loading its view"
                                                               : "ops is still electing its leader"));
    }
  }
}

}  // namespace layby::ops
