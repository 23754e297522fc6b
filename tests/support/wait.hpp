#pragma once

#include <chrono>
#include <thread>

namespace layby::test {

/// Waits until the condition holds. The timeout only keeps a failing test from hanging.
template <class Condition>
[[nodiscard]] bool wait_until(Condition condition, std::chrono::seconds timeout = std::chrono::seconds{60}) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  return true;
}

}  // namespace layby::test
