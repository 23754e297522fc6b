#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "layby/record.hpp"

namespace layby::broker {

/// The index of the first of a batch's `records` that has more than `max_header_count` headers, so that reading them
/// throws. It parses the headers of only a few records.
std::optional<std::size_t> find_unreadable_record(std::span<const RecordView> records);

}  // namespace layby::broker
