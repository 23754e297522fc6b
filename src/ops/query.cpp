#include "ops/query.hpp"

#include <algorithm>
#include <format>

#include <boost/describe/enum_from_string.hpp>

#include "core/join.hpp"
#include "core/millis.hpp"
#include "core/number.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "ledger/fields.hpp"
#include "ops/causes/cause.hpp"

namespace layby::ops {
namespace {

void add_status(EntryFilter& filter, const std::string& name) {
  Status status{};
  if (name == "resolved") {
    filter.resolved = true;
  } else if (name == "attention") {
    filter.statuses.insert(filter.statuses.end(), {Status::exhausted, Status::unrecoverable});
  } else if (boost::describe::enum_from_string(name.c_str(), status)) {
    filter.statuses.push_back(status);
  } else {
    throw ConfigError(
        std::format("'{}' is not a status: use attention, scheduled, exhausted, unrecoverable, draining or resolved",
                    core::truncate_utf8(name, 80)));
  }
}

void check_cause(std::string_view cause) {
  const bool is_id = cause.size() == get_cause_id("").size() && core::from_hex(cause);
  if (!is_id && get_cause_pattern(cause).find_first_not_of("# ") == std::string::npos) {
    throw ConfigError("causes ignore numbers and ids: give some words of the reason, or a cause's id");
  }
}

}  // namespace

Query::Query(const http::Target& target, const std::vector<std::string_view>& allowed_names) : target_(target) {
  for (const http::Field& field : target.query) {
    if (!std::ranges::contains(allowed_names, field.name)) {
      throw ConfigError(std::format("the parameter '{}' is unknown here, where these are known: [{}]",
                                    core::truncate_utf8(field.name, 80), core::join(allowed_names, ", ")));
    }
    if (field.name != "status" && std::ranges::count(target.query, field.name, &http::Field::name) > 1) {
      throw ConfigError(std::format("give '{}' once", field.name));
    }
  }
}

Query Query::with_filters(const http::Target& target, std::initializer_list<std::string_view> extra_names) {
  std::vector<std::string_view> allowed_names{"service", "subscription", "topic", "key",   "key_base64",
                                              "search",  "status",       "cause", "since", "until"};
  allowed_names.append_range(extra_names);
  return {target, allowed_names};
}

std::optional<std::string> Query::get_text(std::string_view name) const {
  const auto value = target_.find_parameter(name);
  return value ? std::optional{std::string{*value}} : std::nullopt;
}

std::optional<std::uint64_t> Query::get_number(std::string_view name) const {
  const auto value = target_.find_parameter(name);
  if (!value) return std::nullopt;
  const auto number = core::parse_number<std::uint64_t>(*value);
  if (!number) throw ConfigError(std::format("'{}' must be a whole number", name));
  return number;
}

int Query::get_limit() const {
  const std::uint64_t limit = get_number("limit").value_or(100);
  if (limit < 1 || limit > 1000) throw ConfigError("'limit' must be from 1 to 1000");
  return static_cast<int>(limit);
}

Duration Query::get_wait_timeout() const {
  const Duration wait = core::parse_duration(get_text("wait").value_or("0s"));
  if (wait > std::chrono::seconds{30}) throw ConfigError("'wait' can be at most 30s: ask again to wait longer");
  return wait;
}

std::optional<std::string> Query::get_key() const {
  const auto encoded = get_text("key_base64");
  if (!encoded) return get_text("key");
  if (get_text("key")) throw ConfigError("give either 'key' or 'key_base64', not both");
  auto key = core::from_base64(*encoded);
  if (!key) throw ConfigError("'key_base64' is not padded base64");
  return key;
}

EntryFilter Query::get_filter() const {
  EntryFilter filter{.service = get_text("service"),
                     .subscription = get_text("subscription"),
                     .topic = get_text("topic"),
                     .key = get_key(),
                     .search = get_text("search"),
                     .cause = get_text("cause"),
                     .accepts_key_text = get_text("key").has_value()};
  if (filter.search == "") throw ConfigError("give the start of a key, or its number, to search for");
  if (filter.cause) check_cause(*filter.cause);
  if (const auto since = get_text("since")) filter.since = core::parse_time(*since);
  if (const auto until = get_text("until")) filter.until = core::parse_time(*until);
  for (const http::Field& field : target_.query) {
    if (field.name == "status") add_status(filter, field.value);
  }
  return filter;
}

std::optional<PageCursor> Query::get_page_cursor() const {
  const auto cursor = target_.find_parameter("after");
  return cursor ? std::optional{parse_page_cursor(*cursor)} : std::nullopt;
}

PageCursor parse_page_cursor(std::string_view text) {
  const std::size_t separator = text.find('_');
  const auto millis = core::parse_number<Duration::rep>(text.substr(0, separator));
  if (!millis || separator == std::string_view::npos)
    throw ConfigError("'after' must be the 'next' of an earlier page");
  return {Time{Duration{*millis}}, std::string{text.substr(separator + 1)}};
}

EntryFilter parse_filter(std::string_view text) try {
  // The text after a # would be dropped as a URL fragment, which would widen the filter.
  if (text.contains('#')) throw FormatError("the filter contains #");
  const http::Target target = text.empty() ? http::Target{} : http::parse_target(std::format("/?{}", text));
  return Query::with_filters(target, {}).get_filter();
} catch (const FormatError&) {
  throw ConfigError("a filter must be a percent-encoded query string, such as service=billing&status=attention");
}

std::string to_text(const PageCursor& cursor) { return std::format("{}_{}", core::to_millis(cursor.at), cursor.id); }

}  // namespace layby::ops
