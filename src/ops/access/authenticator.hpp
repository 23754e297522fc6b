#pragma once

#include <optional>
#include <string>
#include <vector>

#include "http/message.hpp"
#include "http/network.hpp"
#include "http/url.hpp"
#include "ops/access/token_store.hpp"

namespace layby::ops {

/// Single sign-on: a proxy authenticates users and puts their name in a header. They are viewers unless listed here.
struct SignOnOptions {
  std::vector<http::Network> proxies{};
  std::string identity_header{};
  std::vector<std::string> operators{};
  /// The header's value is a comma-separated list of groups.
  std::optional<std::string> groups_header{};
  std::vector<std::string> operator_groups{};
};

/// What follows "Bearer" in the Authorization header.
std::optional<std::string_view> get_bearer_token(const http::Request& request);

/// Whether the response to a request could confirm a guess at a token.
enum class Credential {
  unguessable,  ///< There is no token, a valid long one, or a long one beside a trusted proxy's identity.
  short_token,  ///< Valid, and shorter than `min_strong_token_bytes`.
  wrong,
};

/// Determines the principal of a request. Immutable, and so thread-safe.
class Authenticator {
 public:
  /// `public_url` is the address that browsers use. Throws ConfigError if `sign_on` is set without it.
  Authenticator(TokenStore tokens, std::optional<SignOnOptions> sign_on, std::optional<http::Url> public_url);

  /// Uses a valid token, or else the proxy's identity header. Throws HttpError.
  [[nodiscard]] Principal authenticate(const http::Request& request) const;

  /// `cookie` is the console's, on a request for one of its pages. It is a hash of a token.
  [[nodiscard]] Credential classify_credential(const http::Request& request, std::string_view cookie = {}) const;

  [[nodiscard]] const TokenStore& get_tokens() const { return tokens_; }

 private:
  [[nodiscard]] bool is_from_proxy(const http::Request& request) const;
  [[nodiscard]] std::optional<Principal> authenticate_by_proxy(const http::Request& request) const;
  [[nodiscard]] bool is_operator(std::string_view name, const http::Request& request) const;
  void reject_cross_site_request(const http::Request& request) const;

  TokenStore tokens_;
  std::optional<SignOnOptions> sign_on_;
  std::optional<http::Url> public_url_;
};

}  // namespace layby::ops
