#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace layby::simulation {

using Nanos = std::chrono::nanoseconds;

/// The only random source of a run.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  bool one_in(std::uint64_t count) { return count > 0 && bits() % count == 0; }
  /// Both bounds are inclusive.
  int between(int min_value, int max_value) {
    return min_value + static_cast<int>(bits() % (max_value - min_value + 1));
  }
  Nanos between(Nanos min_value, Nanos max_value) {
    return min_value + Nanos{bits() % ((max_value - min_value).count() + 1)};
  }

  template <class Items>
  auto& pick_from(Items& items) {
    return items[bits() % items.size()];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[bits() % items.size()];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace layby::simulation
