#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace layby::core {

/// Returns " (did you mean NAME?)" for the element of `names` most similar to `input`, or "" if none is similar.
std::string format_suggestion(std::string_view input, const std::vector<std::string>& names);

}  // namespace layby::core
