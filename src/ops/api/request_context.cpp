#include "ops/api/request_context.hpp"

#include <format>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "core/text.hpp"
#include "ops/api/json.hpp"
#include "ops/api/responses/replica.hpp"
#include "ops/sync.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;

http::Response make_error_body(int status, std::string_view message) {
  return make_json_response(to_json(responses::ErrorBody{.message = core::truncate_utf8(message, 4096)}), status);
}

}  // namespace

json::object RequestContext::parse_body(std::initializer_list<std::string_view> known_fields) const {
  if (request.body.size() > max_json_bytes) {
    throw HttpError(413, std::format("the body is too large: the limit is {} bytes", max_json_bytes));
  }
  boost::system::error_code error;
  json::value parsed = json::parse(request.body, error);
  if (error) throw ConfigError(std::format("the body is not JSON: {}", error.message()));
  validate_fields(parsed, known_fields);
  return std::move(parsed.get_object());
}

std::string RequestContext::get_operator_name(const json::object& body) const {
  const std::string claimed_name = get_text_field(body, "user");
  if (!principal.name.empty()) return principal.name;
  return claimed_name.empty() ? "shared token"
                              : std::format("{} (shared token)", core::truncate_utf8(claimed_name, 128));
}

Entry RequestContext::get_entry() const {
  const EntryVersion version = EntryVersion::parse(target.path.at(2));
  if (request.method == "POST" && !context.view.find_entry(version.entry)) wait_for_sync(context, stop);
  auto entry = context.view.find_entry(version.entry);
  if (!entry) throw HttpError(404, std::format("there is no entry {}: check the id, or it has expired", version.entry));
  return std::move(*entry);
}

http::Response make_json_response(const json::object& body, int status) {
  http::Response response{status, {{"Content-Type", "application/json"}}, json::serialize(body) + "\n"};
  if (status == 401) response.headers.push_back({"WWW-Authenticate", "Bearer"});
  if (status == 429 || status == 503) response.headers.push_back({"Retry-After", "1"});
  return response;
}

http::Response make_error_response(const core::Logger& logger) try { throw; } catch (const HttpError& error) {
  return make_error_body(error.get_status(), error.what());
} catch (const ConfigError& error) {
  return make_error_body(400, error.what());
} catch (const RefusedError& error) {
  return make_error_body(502, error.what());
} catch (const BrokerError& error) {
  return make_error_body(503, error.what());
} catch (const Error& error) {
  return make_error_body(500, error.what());
} catch (const std::exception& error) {
  logger.error("a request to ops failed: {}", error.what());
  return make_error_body(500, "the request failed: see the log of ops");
}

}  // namespace layby::ops
