// Routes about the replica and the caller.

#include "ops/api/responses/replica.hpp"

#include "ops/api/json.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"

namespace layby::ops {

namespace json = boost::json;

namespace embedded {
std::string_view openapi();
}

RouteResult routes::get_liveness(const RequestContext& /*call*/) { return json::object{{"alive", true}}; }

RouteResult routes::get_readiness(const RequestContext& call) {
  if (const Health health = call.get_health(); !health.loaded || health.error) throw HttpError(503, "ops is not ready");
  return json::object{{"ready", true}};
}

RouteResult routes::get_openapi(const RequestContext& /*call*/) {
  return http::Response{200, {{"Content-Type", "application/json"}}, std::string{embedded::openapi()}};
}

RouteResult routes::get_principal(const RequestContext& call) {
  const Query query{call.target, {}};
  responses::CallerIdentity response{.role = call.principal.access == Access::operate ? "operator" : "viewer"};
  if (!call.principal.name.empty()) response.name = call.principal.name;
  return to_json(std::move(response));
}

// The cursor is an offset in the log. A replica that is behind the one that gave it waits until it is past it too.
RouteResult routes::poll_changes(const RequestContext& call) {
  const Query query{call.target, {"after", "wait"}};
  return LongPoll{
      query.get_wait_timeout(), [&view = call.context.view, after = query.get_number("after")](bool is_final) {
        const auto changed = static_cast<std::uint64_t>(view.get_change_position());
        if (changed <= after && !is_final) return std::optional<json::object>{};
        // A cursor past the log's end may be of a log that was lost.
        const bool has_changed = changed > after || after > static_cast<std::uint64_t>(view.get_position());
        return std::optional{to_json(
            responses::ChangeCursor{.cursor = std::to_string(has_changed ? changed : *after), .changed = has_changed})};
      }};
}

}  // namespace layby::ops
