#include "core/descriptor_limit.hpp"

#include <atomic>

#include <sys/resource.h>

namespace layby::core {
namespace {

/// 0 until the limit is raised.
std::atomic<std::uint64_t> original_limit = 0;

rlimit get_limits() {
  rlimit limits{};
  getrlimit(RLIMIT_NOFILE, &limits);
  return limits;
}

}  // namespace

std::uint64_t get_descriptor_limit() { return get_limits().rlim_cur; }

std::uint64_t raise_descriptor_limit() {
  const rlimit current = get_limits();
  const rlimit raised{.rlim_cur = current.rlim_max, .rlim_max = current.rlim_max};
  if (current.rlim_cur < raised.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) original_limit = current.rlim_cur;
  return get_descriptor_limit();
}

std::optional<std::uint64_t> get_original_descriptor_limit() {
  const std::uint64_t limit = original_limit;
  return limit > 0 ? std::optional{limit} : std::nullopt;
}

}  // namespace layby::core
