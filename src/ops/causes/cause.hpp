#pragma once

#include <string>
#include <string_view>

#include "layby/ledger.hpp"
#include "ops/causes/visibility.hpp"

namespace layby::ops {

/// The start of a reason on one line, with # for each number and id, so that similar failures have the same pattern.
/// An HTTP status, an exit code or a signal number is kept.
std::string get_cause_pattern(std::string_view reason);

/// Eight hexadecimal digits that identify a cause's pattern.
std::string get_cause_id(std::string_view cause);

/// A set of entries with similar failures.
struct CauseGroup {
  std::string pattern;
  std::string id;
};

/// The group of the latest failure in `view`. With Visibility::causes, or a cause that the handler named, it does not
/// depend on the detail. With Visibility::details it is a subset of the group for Visibility::causes.
CauseGroup get_cause_group(const ParkedView& view, Visibility visibility);

}  // namespace layby::ops
