#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

/// The preconditions that bind an action on an entry to what the operator saw. The CLI, ops and the shard each check
/// them against their own copy of the entry; only the shard's is authoritative.
namespace layby::ledger {

enum class RejectionReason : std::uint8_t {
  /// The entry is no longer parked.
  resolved,
  /// The key has parked again, or another record is now the first.
  head_moved,
  /// The action covers records that the entry does not hold.
  range_not_held,
};

/// The entry as the caller has it now. Indexes are those that operators see.
struct CurrentEntry {
  bool is_resolved = false;
  /// Counts earlier parkings with the same id, which only an external ledger has.
  std::uint64_t generation = 0;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
};

/// The entry as the action expects it.
struct ExpectedEntry {
  std::uint64_t generation = 0;
  std::uint64_t head = 0;
  /// The end of the records that the action covers. If empty, the range is not checked.
  std::optional<std::uint64_t> tail{};
  /// Accepts `tail` equal to `head`, as a draining entry can have.
  bool allow_empty_range = false;
};

std::expected<void, RejectionReason> check_preconditions(const ExpectedEntry& expected, const CurrentEntry& current);

/// The text of a refusal. It names the entry's `outcome` or its `current_id` where they apply and are not empty.
std::string format_rejection(RejectionReason reason, std::string_view outcome = {}, std::string_view current_id = {});

}  // namespace layby::ledger
