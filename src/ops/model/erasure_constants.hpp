#pragma once

#include <string_view>

namespace layby::ops {

/// The detail of an erasure that is `done` and found nothing to erase.
inline constexpr std::string_view key_not_found_text = "no entry, record or job has this key";

/// Replaces the id of an erased entry that has no id independent of its key. No entry has it.
inline constexpr std::string_view erased_entry_id = "00000000000000000000";

}  // namespace layby::ops
