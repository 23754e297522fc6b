#include "handlers/http_verdict.hpp"

#include <format>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/parse.hpp>

#include "core/text.hpp"
#include "handlers/detail.hpp"

namespace layby::handlers {
namespace {

using Kind = Verdict::Kind;

constexpr std::size_t max_cause_bytes = 200;

Kind classify_status(int status, bool has_wait) {
  if (status == 401 || status == 403 || status == 429 || status == 503) return Kind::unavailable;
  return has_wait || status == 404 || status == 408 || status == 409 || status >= 500 ? Kind::retry : Kind::reject;
}

/// The `layby-cause` header, or else the title of an RFC 9457 problem. Empty if there is neither.
std::string find_named_cause(const http::Response& response) {
  if (const auto cause = response.find_header("layby-cause"); cause && !cause->empty()) return std::string{*cause};
  if (!boost::algorithm::istarts_with(response.find_header("Content-Type").value_or(""), "application/problem+json")) {
    return {};
  }
  boost::system::error_code error;
  const boost::json::value problem = boost::json::parse(response.body, error);
  const boost::json::value* title = problem.is_object() ? problem.get_object().if_contains("title") : nullptr;
  return title != nullptr && title->is_string() ? std::string{title->get_string()} : std::string{};
}

}  // namespace

HttpVerdictMapper::HttpVerdictMapper(const http::Url& url) {
  if (url.credentials) {
    const std::size_t colon = url.credentials->find(':');
    const std::string password = url.credentials->substr(colon + 1);
    secrets_ = {core::to_base64(*url.credentials), password.empty() ? url.credentials->substr(0, colon) : password};
  }
  if (const auto query_start = url.target.find('?'); query_start != std::string::npos) {
    secrets_.push_back(url.target.substr(query_start + 1));
  }
}

Verdict HttpVerdictMapper::to_verdict(const http::Result& result) const {
  if (result.kind == http::Result::Kind::unreachable) return unreachable(result.error);
  if (result.server_down) return interrupted(result.error);
  if (result.kind == http::Result::Kind::no_response) return retry(result.error);

  const http::Response& response = result.response;
  if (response.status / 100 == 2) return ok();

  const std::string cause = redact(find_named_cause(response), max_cause_bytes);
  const Duration wait = http::parse_retry_after(response);
  Verdict verdict{.kind = classify_status(response.status, wait > Duration{}),
                  .reason = std::format("HTTP {}{}{}", response.status, cause.empty() ? "" : ": ", cause),
                  .wait = wait,
                  .detail = redact(response.body, max_detail_bytes),
                  .named_cause = !cause.empty()};
  if (verdict.kind == Kind::reject) verdict.hint = get_rejection_hint(response);
  return verdict;
}

std::string HttpVerdictMapper::redact(std::string_view text, std::size_t max_bytes) const {
  std::string redacted{text};
  for (const std::string& secret : secrets_) boost::algorithm::replace_all(redacted, secret, "***");
  return to_trimmed_text(redacted, max_bytes);
}

std::string HttpVerdictMapper::get_rejection_hint(const http::Response& response) const {
  if (response.status / 100 == 3) {
    // A query can hold a token, or repeat the record.
    const std::string_view location = response.find_header("Location").value_or("none");
    return std::format("the handler's URL redirects (Location: {}), and layby follows no redirect; correct the URL",
                       redact(location.substr(0, location.find_first_of("?#")), max_cause_bytes));
  }
  if (response.status == 405) return "the handler's URL does not accept POST";
  if (response.status == 400 || response.status == 415 || response.status == 422) {
    return "the handler does not accept the content type, which is the record's content-type header or else "
           "application/octet-stream";
  }
  return {};
}

}  // namespace layby::handlers
