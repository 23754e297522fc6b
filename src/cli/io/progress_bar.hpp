#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace layby::cli {

/// Prints progress to standard error: a bar on a terminal, and otherwise a line every five seconds.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Cheap enough to call for every record.
  void update(std::uint64_t done_count, std::uint64_t total_count);

 private:
  std::string label_;
  bool is_terminal_;
  bool is_drawn_ = false;
  std::chrono::steady_clock::time_point next_update_at_;
};

}  // namespace layby::cli
