#pragma once

#include <optional>
#include <string>

#include "ops/causes/visibility.hpp"
#include "ops/view/view.hpp"

namespace layby::ops {

/// A job's `filter`. An operator's `cause` parameter can quote a detail, or be a hash of one, so for Visibility::causes
/// it reads [hidden] unless it is the id or a part of a cause in `view`.
std::optional<std::string> get_visible_filter(const Job& job, const View& view, Visibility visibility);

}  // namespace layby::ops
