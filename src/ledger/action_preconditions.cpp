#include "ledger/action_preconditions.hpp"

#include <format>
#include <utility>

namespace layby::ledger {

std::expected<void, RejectionReason> check_preconditions(const ExpectedEntry& expected, const CurrentEntry& current) {
  if (current.is_resolved) return std::unexpected{RejectionReason::resolved};
  if (expected.generation != current.generation || expected.head != current.head) {
    return std::unexpected{RejectionReason::head_moved};
  }
  if (!expected.tail) return {};
  const bool is_ordered = expected.allow_empty_range ? *expected.tail >= expected.head : *expected.tail > expected.head;
  if (!is_ordered || *expected.tail > current.tail) return std::unexpected{RejectionReason::range_not_held};
  return {};
}

std::string format_rejection(RejectionReason reason, std::string_view outcome, std::string_view current_id) {
  switch (reason) {
    case RejectionReason::resolved:
      return std::format("the entry is already resolved{}{}", outcome.empty() ? "" : ": ", outcome);
    case RejectionReason::head_moved:
      return std::format(
          "the record that was shown is no longer the first, and the key is at another record: inspect the entry "
          "again{}{}",
          current_id.empty() ? "" : ", then use ", current_id);
    case RejectionReason::range_not_held:
      return "the entry does not hold those records: inspect it again";
  }
  std::unreachable();
}

}  // namespace layby::ledger
