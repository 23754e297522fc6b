#pragma once

#include <cstdint>
#include <cstdio>
#include <format>
#include <map>
#include <string>
#include <string_view>

#include "simulation/scheduler.hpp"

namespace layby::simulation {

using Counts = std::map<std::string, std::uint64_t, std::less<>>;

/// What happened in a run: counted, and printed if it is traced. Tracing does not affect a run.
class Journal {
 public:
  /// `trace` may be null.
  Journal(const Scheduler& scheduler, std::FILE* trace) : scheduler_(scheduler), trace_(trace) {}

  template <class... Args>
  void trace(std::format_string<Args...> format, Args&&... args) const {
    if (trace_ != nullptr) print(format.get(), std::make_format_args(args...));
  }

  void count(std::string_view what, std::uint64_t times = 1);
  /// Counts and traces a fault.
  void fault(std::string_view what, std::string_view where = {});

  [[nodiscard]] const Counts& counts() const { return counts_; }

 private:
  void print(std::string_view format, std::format_args args) const;

  const Scheduler& scheduler_;
  std::FILE* trace_;
  Counts counts_;
};

}  // namespace layby::simulation
