#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/url.hpp"
#include "ops/view/view.hpp"

namespace layby::ops {

/// A request's query parameters. Every method throws ConfigError.
class Query {
 public:
  /// Rejects a parameter that is not in `allowed_names`, since a misspelt filter would match every entry.
  Query(const http::Target& target, const std::vector<std::string_view>& allowed_names);

  /// Allows the filter parameters and `extra_names`.
  static Query with_filters(const http::Target& target, std::initializer_list<std::string_view> extra_names);

  [[nodiscard]] std::optional<std::string> get_text(std::string_view name) const;
  [[nodiscard]] std::optional<std::uint64_t> get_number(std::string_view name) const;
  /// From 1 to 1,000, and 100 if it is not given.
  [[nodiscard]] int get_limit() const;
  /// At most 30 s, and 0 if it is not given.
  [[nodiscard]] Duration get_wait_timeout() const;
  /// `key`, or the decoded `key_base64`.
  [[nodiscard]] std::optional<std::string> get_key() const;
  [[nodiscard]] EntryFilter get_filter() const;
  [[nodiscard]] std::optional<PageCursor> get_page_cursor() const;

 private:
  const http::Target& target_;
};

/// The text that `parse_page_cursor` reads.
std::string to_text(const PageCursor& cursor);
/// Throws ConfigError.
PageCursor parse_page_cursor(std::string_view text);

/// Reads a query string of filters. Throws ConfigError.
EntryFilter parse_filter(std::string_view text);

}  // namespace layby::ops
