#include "ops/access/console.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <tuple>

#include <boost/algorithm/string/predicate.hpp>

#include "core/ids.hpp"
#include "core/text.hpp"
#include "ops/http_error.hpp"

namespace layby::ops {

namespace embedded {
std::string_view console();
std::string_view sign_in();
}  // namespace embedded

namespace {

/// console/src/ui/route.ts has the same list.
constexpr auto page_names =
    std::to_array<std::string_view>({"", "causes", "entries", "entry", "activity", "job", "archive"});

constexpr std::string_view cookie_prefix = "layby_console=";

/// The part of `text` between the first `start` and the next `end`, or the end of `text`. Empty if there is no `start`.
std::string_view extract_between(std::string_view text, std::string_view start, std::string_view end) {
  const std::size_t position = text.find(start);
  if (position == std::string_view::npos) return {};
  text.remove_prefix(position + start.size());
  return text.substr(0, text.find(end));
}

/// The Content-Security-Policy allows only the page's own script and style, and requests to ops.
http::Response make_page_response(int status, std::string_view html) {
  const auto hash_between = [&](std::string_view start, std::string_view end) {
    return core::to_base64(core::compute_sha256(extract_between(html, start, end)));
  };
  const std::string policy = std::format(
      "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; connect-src 'self'; "
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
      hash_between(R"(<script type="module">)", "</script>"), hash_between("<style>", "</style>"));
  http::Response response{status,
                          {{"Content-Type", "text/html; charset=utf-8"},
                           {"Content-Security-Policy", policy},
                           {"X-Frame-Options", "DENY"},
                           {"Cross-Origin-Opener-Policy", "same-origin"},
                           {"Referrer-Policy", "same-origin"}},
                          std::string{html}};
  if (status == 401) response.headers.push_back({"WWW-Authenticate", "Bearer"});
  return response;
}

bool is_authenticated(const Authenticator& authenticator, const http::Request& request,
                      const http::Target& target) try {
  if (authenticator.get_tokens().is_valid_session_cookie(get_page_cookie(request, target))) return true;
  std::ignore = authenticator.authenticate(request);
  return true;
} catch (const HttpError& error) {
  if (error.get_status() != 401) throw;
  return false;
}

/// The cookie has no Path, because only the browser knows under which path a proxy serves ops. The console deletes it
/// at sign-out.
http::Response issue_session_cookie(const Authenticator& authenticator, const http::Request& request) {
  const std::string_view token = get_bearer_token(request).value_or("");
  if (!authenticator.get_tokens().find_principal(token)) throw HttpError(401, "signing in requires a valid token");
  const bool is_secure = boost::algorithm::istarts_with(request.find_header("Origin").value_or(""), "https:");
  return {204,
          {{"Set-Cookie", std::format("{}{}; SameSite=Lax{}", cookie_prefix, TokenStore::derive_session_cookie(token),
                                      is_secure ? "; Secure" : "")}}};
}

}  // namespace

std::optional<http::Response> serve_console(const Authenticator& authenticator, const http::Request& request,
                                            const http::Target& target) {
  if (target.path.size() > 1) return std::nullopt;
  const std::string_view name = target.path.empty() ? "" : std::string_view{target.path[0]};
  if (request.method == "POST" && name == "session") return issue_session_cookie(authenticator, request);
  if ((request.method != "GET" && request.method != "HEAD") || !std::ranges::contains(page_names, name)) {
    return std::nullopt;
  }
  static const http::Response console = make_page_response(200, embedded::console());
  static const http::Response sign_in = make_page_response(401, embedded::sign_in());
  return is_authenticated(authenticator, request, target) ? console : sign_in;
}

std::string_view get_page_cookie(const http::Request& request, const http::Target& target) {
  const bool is_page = target.path.empty() || std::ranges::contains(page_names, target.path[0]);
  return is_page ? extract_between(request.find_header("Cookie").value_or(""), cookie_prefix, ";") : std::string_view{};
}

}  // namespace layby::ops
