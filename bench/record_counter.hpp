#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <format>

namespace layby::bench {

/// Counts a subject's records and sums their offsets, which shows a lost or repeated one, and times first to last.
class RecordCounter {
 public:
  explicit RecordCounter(std::uint64_t expected) : expected_count_(expected) {}

  /// Any thread may call it. Returns true for the last record.
  bool add(std::int64_t offset) {
    offset_sum_.fetch_add(offset, std::memory_order_relaxed);
    const std::uint64_t count = count_.fetch_add(1, std::memory_order_relaxed) + 1;
    if (count == 1) first_record_at_ = SteadyClock::now();
    if (count == expected_count_) last_record_at_ = SteadyClock::now();
    return count == expected_count_;
  }

  [[nodiscard]] std::string format_json_fields() const {
    const auto seconds = [](SteadyClock::duration time) { return std::chrono::duration<double>{time}.count(); };
    return std::format(R"("records": {}, "offsets": {}, "first_s": {}, "seconds": {})", count_.load(),
                       offset_sum_.load(), seconds(first_record_at_ - created_at_),
                       seconds(last_record_at_ - first_record_at_));
  }

 private:
  using SteadyClock = std::chrono::steady_clock;

  std::uint64_t expected_count_;
  std::atomic<std::uint64_t> count_ = 0;
  std::atomic<std::int64_t> offset_sum_ = 0;
  SteadyClock::time_point created_at_ = SteadyClock::now();
  SteadyClock::time_point first_record_at_ = created_at_;
  SteadyClock::time_point last_record_at_ = created_at_;
};

}  // namespace layby::bench
