#include "core/spelling.hpp"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>

namespace layby::core {
namespace {

/// The minimum number of insertions, deletions, substitutions and adjacent transpositions.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool is_transposed = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (is_transposed) cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

std::string normalize_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('-'), name.size()));
  std::string text = boost::algorithm::to_lower_copy(std::string{name.substr(0, 64)});
  std::ranges::replace(text, '_', '-');
  return text;
}

}  // namespace

std::string format_suggestion(std::string_view input, const std::vector<std::string>& names) {
  const std::string normalized = normalize_name(input);
  const std::string* nearest = nullptr;
  std::size_t min_distance = (normalized.size() + 1) / 3 + 1;
  for (const std::string& name : names) {
    const bool is_prefix = normalized.size() >= 3 && normalize_name(name).starts_with(normalized);
    const std::size_t distance =
        std::min(compute_edit_distance(normalized, normalize_name(name)), is_prefix ? 1 : min_distance);
    if (distance >= min_distance) continue;
    min_distance = distance;
    nearest = &name;
  }
  return nearest == nullptr ? "" : " (did you mean " + *nearest + "?)";
}

}  // namespace layby::core
