#include "http/message.hpp"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <format>

#include <boost/url/grammar/alnum_chars.hpp>
#include <boost/url/grammar/ci_string.hpp>
#include <boost/url/grammar/lut_chars.hpp>

#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::http {
namespace {

namespace grammar = boost::urls::grammar;

bool is_token(std::string_view text) {
  static constexpr auto allowed = grammar::lut_chars{grammar::alnum_chars} + "!#$%&'*+-.^_`|~";
  return !text.empty() && std::ranges::all_of(text, allowed);
}

bool is_visible(unsigned char c) { return c > ' ' && c != 0x7f; }

void validate_header(std::string_view name, std::string_view value) {
  if (is_token(name) && is_header_value(value)) return;
  throw ConfigError(std::format("HTTP cannot carry the header '{}': it has a forbidden character",
                                core::escape_control_chars(core::truncate_utf8(name, 80))));
}

void append_header(std::string& bytes, std::string_view name, std::string_view value) {
  bytes.append("\r\n").append(name).append(": ").append(value);
}

void append_body(std::string& bytes, std::optional<std::size_t> length, std::string_view body) {
  if (length) append_header(bytes, "Content-Length", std::to_string(*length));
  bytes.append("\r\n\r\n").append(body);
}

}  // namespace

std::optional<std::string_view> find_header_value(const Fields& headers, std::string_view name) {
  for (const Field& field : headers) {
    if (grammar::ci_is_equal(field.name, name)) return field.value;
  }
  return std::nullopt;
}

bool is_header_value(std::string_view text) {
  return text.empty() || (is_visible(text.front()) && is_visible(text.back()) &&
                          std::ranges::all_of(text, [](char c) { return is_visible(c) || c == ' ' || c == '\t'; }));
}

Response make_text_response(int status, const std::string& text) {
  return {.status = status, .headers = {{"Content-Type", "text/plain; charset=utf-8"}}, .body = text + "\n"};
}

Duration parse_retry_after(const Response& response) {
  constexpr std::int64_t max_wait_seconds = 7 * 24 * 3600;
  const std::string text{response.find_header("Retry-After").value_or("")};
  std::int64_t seconds = 0;
  std::tm date{};
  if (strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) != nullptr) {
    seconds = timegm(&date) - std::time(nullptr);
  } else {
    std::from_chars(text.data(), text.data() + text.size(), seconds);
  }
  return std::chrono::seconds{std::clamp<std::int64_t>(seconds, 0, max_wait_seconds)};
}

void validate_headers(const Fields& headers) {
  for (const Field& field : headers) validate_header(field.name, field.value);
}

RequestText::RequestText(std::string_view method, std::string_view target)
    : expects_body_(method != "GET" && method != "HEAD") {
  if (!is_token(method) || !std::ranges::all_of(target, is_visible)) {
    throw ConfigError("a request's method or target has a forbidden character");
  }
  // Enough for a delivery of a small record, and below the size at which glibc's malloc takes its slow path.
  bytes_.reserve(960);
  bytes_.append(method).append(" ").append(target).append(" HTTP/1.1");
}

void RequestText::add(std::string_view name, std::string_view value) {
  validate_header(name, value);
  append_header(bytes_, name, value);
}

std::string RequestText::finish(std::string_view body) && {
  append_body(bytes_, expects_body_ || !body.empty() ? std::optional{body.size()} : std::nullopt, body);
  return std::move(bytes_);
}

std::string serialize_response(const Response& response, std::string_view reason_phrase, bool head_only) {
  const bool has_body = response.status != 204 && response.status != 304;
  std::string bytes = std::format("HTTP/1.1 {} {}", response.status, reason_phrase);
  for (const Field& field : response.headers) append_header(bytes, field.name, field.value);
  append_body(bytes, has_body ? std::optional{response.body.size()} : std::nullopt,
              has_body && !head_only ? response.body : std::string_view{});
  return bytes;
}

}  // namespace layby::http
