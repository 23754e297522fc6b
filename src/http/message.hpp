#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layby/clock.hpp"

namespace layby::http {

struct Field {
  std::string name{};
  std::string value{};

  bool operator==(const Field&) const = default;
};

using Fields = std::vector<Field>;

/// The first value under a header's name, in any case.
std::optional<std::string_view> find_header_value(const Fields& headers, std::string_view name);

/// Whether `text` is a valid header value that a receiver reads unchanged.
bool is_header_value(std::string_view text);

/// The client sets Host and Content-Length. A HEAD request reaches a server's handler as it is.
struct Request {
  std::string method = "GET";
  /// The path and query, percent-encoded. A client sends an empty one as that of its URL.
  std::string target{};
  Fields headers{};
  std::string body{};
  /// The IP address that a server got it from.
  std::string peer{};

  [[nodiscard]] std::optional<std::string_view> find_header(std::string_view name) const {
    return find_header_value(headers, name);
  }
};

/// The server sets Content-Length, and leaves the body out where HTTP has none.
struct Response {
  int status = 200;
  Fields headers{};
  std::string body{};

  [[nodiscard]] std::optional<std::string_view> find_header(std::string_view name) const {
    return find_header_value(headers, name);
  }
};

/// The body of a TLS server's response to a plaintext request.
inline constexpr std::string_view tls_required_message = "this port speaks TLS: use https://";

/// A text/plain response of one line.
Response make_text_response(int status, const std::string& text);

/// The delay in the response's Retry-After: zero without one, and at most seven days.
Duration parse_retry_after(const Response& response);

/// Throws ConfigError for a header that HTTP cannot carry.
void validate_headers(const Fields& headers);

/// A request as it goes on the wire, written one header at a time. Beast's serializer would allocate for each header
/// and take none over 64 KiB. It throws ConfigError for what HTTP cannot carry.
class RequestText {
 public:
  RequestText(std::string_view method, std::string_view target);

  void add(std::string_view name, std::string_view value);
  /// Adds Content-Length and the body.
  [[nodiscard]] std::string finish(std::string_view body) &&;

 private:
  std::string bytes_;
  bool expects_body_;
};

/// Serializes a response, whose headers must have passed `validate_headers`.
std::string serialize_response(const Response& response, std::string_view reason_phrase, bool head_only);

}  // namespace layby::http
