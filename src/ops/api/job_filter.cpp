#include "ops/api/job_filter.hpp"

#include <algorithm>
#include <vector>

#include "http/url.hpp"
#include "ops/causes/cause.hpp"

namespace layby::ops {
namespace {

bool is_public_cause(const std::string& text, const View& view) {
  return std::ranges::any_of(view.get_entry_table().list_public_causes(), [&](const std::string& cause) {
    return cause.contains(text) || get_cause_id(cause) == text;
  });
}

}  // namespace

std::optional<std::string> get_visible_filter(const Job& job, const View& view, Visibility visibility) {
  if (visibility == Visibility::details || !job.filter || job.filter->empty()) return job.filter;
  http::Target target = http::parse_target("/?" + *job.filter);
  const auto cause = std::ranges::find(target.query, "cause", &http::Field::name);
  if (cause == target.query.end() || is_public_cause(cause->value, view)) return job.filter;
  cause->value = "[hidden]";
  const std::string encoded = target.encode();
  return encoded.substr(encoded.find('?') + 1);
}

}  // namespace layby::ops
