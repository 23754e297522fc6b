#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "core/time.hpp"

namespace layby::cli {

/// Returns "none" for Kafka's -1, RFC 3339 for a time from 1970 to 9999, and otherwise the number.
inline std::string format_record_timestamp(std::int64_t timestamp) {
  constexpr Time end_of_range = std::chrono::sys_days{std::chrono::year{10'000} / 1 / 1};
  if (timestamp == -1) return "none";
  const Time time{Duration{timestamp}};
  return time >= Time{} && time < end_of_range ? core::format_time(time) : std::to_string(timestamp);
}

}  // namespace layby::cli
