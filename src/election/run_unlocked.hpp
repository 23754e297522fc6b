#pragma once

#include <mutex>
#include <utility>

#include <boost/scope/scope_exit.hpp>

namespace layby::election {

/// Releases `lock` while `function` runs.
template <class Function>
auto run_unlocked(std::unique_lock<std::mutex>& lock, Function&& function) {
  lock.unlock();
  const boost::scope::scope_exit relock{[&lock] { lock.lock(); }};
  return std::forward<Function>(function)();
}

}  // namespace layby::election
