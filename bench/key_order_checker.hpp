#pragma once

#include <atomic>
#include <charconv>
#include <cstdint>
#include <string_view>
#include <vector>

#include "layby/delivery.hpp"

namespace layby::bench {

/// Counts the records of `fill` that are handled after a later one of their key. Any thread may call it.
class KeyOrderChecker {
 public:
  explicit KeyOrderChecker(std::size_t keys) : last_offsets_(keys) {}

  void add(const Delivery& delivery) {
    const std::string_view key = delivery.key().value();
    std::size_t key_index = 0;
    std::from_chars(key.data() + key.rfind('-') + 1, key.data() + key.size(), key_index);
    if (last_offsets_.at(key_index).exchange(delivery.offset()) > delivery.offset()) ++violation_count_;
  }

  [[nodiscard]] std::uint64_t get_violation_count() const { return violation_count_; }

 private:
  std::vector<std::atomic<Offset>> last_offsets_;
  std::atomic<std::uint64_t> violation_count_ = 0;
};

}  // namespace layby::bench
