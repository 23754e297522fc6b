#include "ops/access/authenticator.hpp"

#include <algorithm>
#include <format>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "core/text.hpp"
#include "ledger/messages.hpp"
#include "ops/http_error.hpp"

namespace layby::ops {
namespace {

using boost::algorithm::iequals;
using boost::algorithm::istarts_with;

/// Rejects a repeated header: if a proxy appends to the client's header, the client could choose the value.
std::string_view get_unique_header(const http::Request& request, std::string_view name) {
  if (std::ranges::count_if(request.headers, [&](const http::Field& field) { return iequals(field.name, name); }) > 1) {
    throw HttpError(400, std::format("the header {} is repeated: the proxy must replace the client's", name));
  }
  return request.find_header(name).value_or("");
}

std::string get_host(const http::Request& request) try {
  return http::parse_url(std::format("http://{}", request.find_header("Host").value_or(""))).host;
} catch (const ConfigError&) {
  return {};
}

}  // namespace

std::optional<std::string_view> get_bearer_token(const http::Request& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view header = request.find_header("Authorization").value_or("");
  return istarts_with(header, scheme) ? std::optional{header.substr(scheme.size())} : std::nullopt;
}

Authenticator::Authenticator(TokenStore tokens, std::optional<SignOnOptions> sign_on,
                             std::optional<http::Url> public_url)
    : tokens_(std::move(tokens)), sign_on_(std::move(sign_on)), public_url_(std::move(public_url)) {
  if (!sign_on_) return;
  if (!public_url_) throw ConfigError("sign_on is set without public_url, the address that browsers use");
  http::validate_headers({{sign_on_->identity_header}, {sign_on_->groups_header.value_or(sign_on_->identity_header)}});
}

Principal Authenticator::authenticate(const http::Request& request) const {
  const auto token = get_bearer_token(request);
  if (auto principal = token ? tokens_.find_principal(*token) : std::nullopt) return std::move(*principal);
  // Some proxies forward a token of their own.
  if (auto principal = authenticate_by_proxy(request)) return std::move(*principal);
  throw HttpError(401, token ? "this ops does not know the token"
                             : "a token is needed: send the header 'Authorization: Bearer TOKEN'");
}

Credential Authenticator::classify_credential(const http::Request& request, std::string_view cookie) const {
  const bool has_identity =
      is_from_proxy(request) && !request.find_header(sign_on_->identity_header).value_or("").empty();
  if (const auto token = get_bearer_token(request)) {
    const bool is_valid = tokens_.find_principal(*token).has_value();
    if (token->size() >= min_strong_token_bytes && (is_valid || has_identity)) return Credential::unguessable;
    return is_valid ? Credential::short_token : Credential::wrong;
  }
  if (cookie.empty() || has_identity || tokens_.is_valid_session_cookie(cookie, min_strong_token_bytes))
    return Credential::unguessable;
  return tokens_.is_valid_session_cookie(cookie) ? Credential::short_token : Credential::wrong;
}

bool Authenticator::is_from_proxy(const http::Request& request) const {
  return sign_on_ &&
         std::ranges::any_of(sign_on_->proxies, [&](const auto& proxy) { return proxy.contains(request.peer); });
}

std::optional<Principal> Authenticator::authenticate_by_proxy(const http::Request& request) const {
  if (!sign_on_ || !request.find_header(sign_on_->identity_header)) return std::nullopt;
  if (!is_from_proxy(request)) {
    throw HttpError(401, std::format("a token is needed: {} is not a trusted proxy", request.peer));
  }
  const std::string_view name = get_unique_header(request, sign_on_->identity_header);
  if (name.empty()) return std::nullopt;
  if (name.size() > ledger::max_operator_bytes || core::escape_control_chars(name) != name) {
    throw HttpError(400, std::format("the header {} must be UTF-8 text of at most {} bytes", sign_on_->identity_header,
                                     ledger::max_operator_bytes));
  }
  reject_cross_site_request(request);
  return Principal{std::string{name}, is_operator(name, request) ? Access::operate : Access::view};
}

bool Authenticator::is_operator(std::string_view name, const http::Request& request) const {
  if (std::ranges::contains(sign_on_->operators, name)) return true;
  if (!sign_on_->groups_header) return false;
  std::vector<std::string> groups;
  boost::algorithm::split(groups, get_unique_header(request, *sign_on_->groups_header),
                          [](char c) { return c == ','; });
  return std::ranges::any_of(groups, [&](const std::string& group) {
    return !group.empty() && std::ranges::contains(sign_on_->operator_groups, boost::algorithm::trim_copy(group));
  });
}

// The proxy authenticates every request of a browser, including those that another site's page makes.
void Authenticator::reject_cross_site_request(const http::Request& request) const {
  // After DNS rebinding a page is same-origin, and can set any header except Host.
  if (!iequals(get_host(request), public_url_->host)) {
    throw HttpError(403, std::format("single sign-on works only at {}: open that, and have the proxy pass the Host "
                                     "header on unchanged",
                                     public_url_->get_origin()));
  }
  const bool is_read = request.method == "GET" || request.method == "HEAD";
  const auto origin = request.find_header("Origin");
  const std::string_view fetch_site = request.find_header("Sec-Fetch-Site").value_or("none");
  const bool is_navigation = is_read && request.find_header("Sec-Fetch-Mode") == "navigate" &&
                             request.find_header("Sec-Fetch-Dest") == "document";
  if (!is_navigation && ((origin && !iequals(*origin, public_url_->get_origin())) ||
                         (fetch_site != "same-origin" && fetch_site != "none"))) {
    throw HttpError(403, std::format("only pages of {} may use single sign-on", public_url_->get_origin()));
  }
  // For browsers without Origin and Sec-Fetch headers: these content types require a CORS preflight.
  const std::string_view content_type = request.find_header("Content-Type").value_or("");
  if (request.method == "POST" && !istarts_with(content_type, "application/json") &&
      !istarts_with(content_type, "application/octet-stream")) {
    throw HttpError(415,
                    "with single sign-on, a POST needs the Content-Type application/json, or for a record's value "
                    "application/octet-stream");
  }
}

}  // namespace layby::ops
