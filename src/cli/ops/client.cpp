#include "cli/ops/client.hpp"

#include <format>
#include <print>
#include <thread>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "cli/ops/token_file.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "http/network.hpp"
#include "ops/api/responses/replica.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

constexpr Duration request_timeout = 30s;

bool is_local(const http::Url& url) { return http::is_loopback(normalize_loopback(url).host); }

http::Url resolve_ops_url(const OpsOptions& options, bool has_environment_token) try {
  const bool has_scheme = options.url.contains("://");
  http::Url url = http::parse_url(has_scheme ? options.url : "http://" + options.url);
  if (url.credentials) throw ConfigError("the URL must contain no password: put the token in LAYBY_TOKEN");
  if (!has_scheme && !is_local(url) && !options.plain_http) url = http::parse_url("https://" + options.url);
  if (url.tls) return url;
  // A token file's token is sent only to the address in the file's name, whatever "localhost" resolves to.
  if (!has_environment_token) return normalize_loopback(url);
  if (!is_local(url) && !options.plain_http) {
    throw ConfigError(std::format(
        "LAYBY_TOKEN would travel to {} in the clear: use https://, or add --plain-http if you trust the network",
        url.host));
  }
  return url;
} catch (const ConfigError& error) {
  throw ConfigError(std::format("--ops: {}", error.what()));
}

/// Returns nothing unless the body is a JSON object.
std::optional<json::object> parse_body(const http::Response& response) {
  boost::system::error_code error;
  json::value body = json::parse(response.body, error);
  return body.is_object() ? std::optional{std::move(body.get_object())} : std::nullopt;
}

/// Returns an empty string unless `body` is an error body of ops.
std::string parse_error_message(std::optional<json::object> body) try {
  return body ? responses::from_json<responses::ErrorBody>(std::move(*body)).message : "";
} catch (const FormatError&) {
  return "";
}

/// A throttled request with a wrong token gets 429 with WWW-Authenticate, and counts as 401.
int get_effective_status(const http::Response& response) {
  return response.status == 429 && response.find_header("WWW-Authenticate") ? 401 : response.status;
}

}  // namespace

void OpsOptions::add_to(Command& command) {
  command.add_option("--ops", url, "The address of ops; the token comes from LAYBY_TOKEN or from ops's token file")
      .set_value_name("URL");
  command.add_option("--ops-ca", ca_file, "The PEM certificates to trust for ops, instead of the system's");
  command.add_flag("--plain-http", plain_http, "Send the token to another machine without TLS");
  command.add_option("--wait", timeout, "How long to wait for ops to load, and for each action's outcome");
  command.add_flag("--json", json, "Print one JSON object per line");
}

OpsClient::OpsClient(const OpsOptions& options)
    : timeout_(options.timeout),
      environment_token_(get_environment_token()),
      url_(resolve_ops_url(options, environment_token_.has_value())),
      client_(url_, {.max_body_bytes = std::size_t{1} << 30, .ca_file = options.ca_file}) {}

http::Request OpsClient::make_json_post(const json::object& body) {
  return {.method = "POST", .headers = {{"Content-Type", "application/json"}}, .body = json::serialize(body)};
}

http::Request OpsClient::make_binary_post(std::string body) {
  return {.method = "POST", .headers = {{"Content-Type", "application/octet-stream"}}, .body = std::move(body)};
}

json::object OpsClient::send_request(http::Request request, http::Target target) {
  Path prefix = http::parse_target(url_.target).path;
  std::erase(prefix, "");
  prefix.emplace_back("v1");
  target.path.insert_range(target.path.begin(), prefix);
  request.target = target.encode();

  const auto start = std::chrono::steady_clock::now();
  bool has_printed_wait = false;
  while (true) {
    const auto token = environment_token_ ? environment_token_ : TokenFile::read_active_token(url_);
    http::Request attempt = request;
    if (token) attempt.headers.push_back({"Authorization", "Bearer " + *token});
    const http::Result result = client_.send_and_wait(attempt, request_timeout);
    auto body = parse_body(result.response);
    const int status = result.kind == http::Result::Kind::responded ? get_effective_status(result.response) : 0;
    const bool is_rejected = result.kind == http::Result::Kind::unreachable || status / 100 == 4;
    if (request.method == "POST" && !is_rejected) may_have_acted_ = true;
    if (status == 200 && body) {
      has_succeeded_ = true;
      return std::move(*body);
    }

    const std::string message = status == 0 ? result.error : parse_error_message(std::move(body));
    const auto elapsed = std::chrono::steady_clock::now() - start;
    // A starting ops listens shortly before it writes its token file.
    const bool is_retriable = status == 429 || status == 503 || (status == 0 && has_succeeded_) ||
                              (status == 401 && !token && elapsed < 300ms);
    if (!is_retriable || elapsed >= timeout_) throw_request_error(result, message, token.has_value());
    if (elapsed >= 1s && !std::exchange(has_printed_wait, true)) {
      std::println(stderr, "waiting: {}", core::escape_control_chars(message));
    }
    std::this_thread::sleep_for(100ms);
  }
}

void OpsClient::throw_request_error(const http::Result& result, const std::string& message, bool had_token) const {
  const std::string origin = url_.get_origin();
  const std::string reason = core::escape_control_chars(message);
  if (result.tls_failed) {
    throw Error(std::format("{}: check --ops, and name a private authority with --ops-ca FILE", reason));
  }
  if (result.kind != http::Result::Kind::responded) {
    throw Error(std::format("ops does not answer ({}): start `layby ops`, or name another with --ops URL", reason));
  }
  const int status = get_effective_status(result.response);
  if (status == 400 && result.response.body.starts_with(http::tls_required_message)) {
    throw Error("ops requires TLS: start the URL in --ops with https://");
  }
  if (message.empty()) {
    throw Error(std::format("{} responded with status {} and no ops API body: check --ops", origin, status));
  }
  if (status == 401) {
    const char* problem = !had_token           ? "needs a token"
                          : environment_token_ ? "does not know the token in LAYBY_TOKEN"
                                               : "does not know the token in this user's file";
    const bool has_alternative = environment_token_ && TokenFile::read_active_token(url_);
    throw Error(std::format("ops at {} {}: set LAYBY_TOKEN to one that it was started with{}", origin, problem,
                            has_alternative ? ", or unset it to use the one that ops made" : ""));
  }
  if (status == 400) throw ConfigError(reason);
  if (status == 404) throw NotFoundError(reason);
  if (status == 429 || status == 503) {
    throw Error(std::format("timed out after {} (--wait): {}", core::format_duration(timeout_), reason));
  }
  throw Error(reason);
}

}  // namespace layby::cli
