#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <boost/algorithm/string/trim.hpp>

#include "core/text.hpp"

namespace layby::handlers {

/// How much of a response body or of standard error becomes a failure's detail.
inline constexpr std::size_t max_detail_bytes = 3'000;

/// Valid UTF-8 of at most `max_bytes`, without surrounding whitespace.
inline std::string to_trimmed_text(std::string_view bytes, std::size_t max_bytes = max_detail_bytes) {
  return boost::algorithm::trim_copy(core::truncate_utf8(bytes, max_bytes));
}

}  // namespace layby::handlers
