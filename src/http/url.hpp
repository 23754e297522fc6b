#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/message.hpp"

namespace layby::http {

/// An http or https URL.
struct Url {
  bool tls = false;
  /// A name or an IP address, without brackets.
  std::string host{};
  int port = 80;
  /// The path and query, percent-encoded.
  std::string target = "/";
  /// "user:password", decoded. A client sends it as Basic authorization.
  std::optional<std::string> credentials{};

  /// The host, and the port unless it is the scheme's own.
  [[nodiscard]] std::string get_authority() const;
  /// The scheme and authority, for logs and errors: credentials, path and query can all hold secrets.
  [[nodiscard]] std::string get_origin() const;
  /// The origin and the target without its final slash, to which a path can be added.
  [[nodiscard]] std::string get_base_url() const;
};

/// Throws ConfigError, whose message does not repeat the text.
Url parse_url(std::string_view text);

/// Reads HOST:PORT or [IPV6]:PORT into those two fields. Throws ConfigError.
Url parse_address(std::string_view text);

/// A request's target, decoded.
struct Target {
  /// "/a/b%2Fc" is {"a", "b/c"}, and "/" is {}.
  std::vector<std::string> path{};
  /// A plus sign stands for a space.
  Fields query{};

  /// The first value of a query parameter.
  [[nodiscard]] std::optional<std::string_view> find_parameter(std::string_view name) const;
  /// The text that `parse_target` reads back.
  [[nodiscard]] std::string encode() const;
};

/// Throws FormatError, but never for a request that a Server handed over.
Target parse_target(std::string_view text);

/// Writes every byte as %XX except letters, digits and -._~
std::string percent_encode(std::string_view bytes);

std::optional<std::string> percent_decode(std::string_view text);

}  // namespace layby::http
