#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>

#include <boost/json/value.hpp>

#include "http/message.hpp"
#include "http/url.hpp"
#include "ops/access/token_store.hpp"
#include "ops/context.hpp"
#include "ops/health.hpp"
#include "ops/http_error.hpp"

/// The input and the result of a route's handler.
namespace layby::ops {

/// A corrected value can be as large as Kafka's largest request, and so as any record.
inline constexpr std::size_t max_value_bytes = 100 * 1024 * 1024;
inline constexpr std::size_t max_json_bytes = 8 * 1024 * 1024;

class ArchiveReader;
class HeartbeatReader;
class HeldReader;
class RoleReader;

struct RequestContext {
  const Context& context;
  HeldReader& held_reader;
  ArchiveReader& archive_reader;
  RoleReader& role_reader;
  const HeartbeatReader& heartbeats;
  const std::function<Health()>& get_health;
  /// Requested when the replica stops.
  std::stop_token stop;
  const http::Request& request;
  const http::Target& target;
  Principal principal;

  /// Throws ConfigError unless the body is a JSON object whose fields are all in `known_fields`.
  [[nodiscard]] boost::json::object parse_body(std::initializer_list<std::string_view> known_fields) const;
  /// The name for the history. A shared token has none, so the body's "user" is used and marked as unverified.
  [[nodiscard]] std::string get_operator_name(const boost::json::object& body) const;
  /// How much of a failure the caller may see.
  [[nodiscard]] Visibility get_visibility() const {
    return principal.access == Access::operate ? Visibility::details : context.public_visibility;
  }
  /// The entry whose id follows /v1/entries in the path. Throws HttpError.
  [[nodiscard]] Entry get_entry() const;
};

/// A response that waits for a change of the view, without holding a thread.
struct LongPoll {
  Duration timeout{};
  /// Called immediately and after each change of the view, until it returns a result or throws. It must do either if
  /// `is_final`. It must not block, and it outlives the RequestContext.
  std::function<std::optional<boost::json::object>(bool is_final)> poll{};
};

using RouteResult = std::variant<boost::json::object, http::Response, LongPoll>;

http::Response make_json_response(const boost::json::object& body, int status = 200);

/// The response for the exception being handled.
http::Response make_error_response(const core::Logger& logger);

}  // namespace layby::ops
