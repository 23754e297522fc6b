#include "cli/io/progress_bar.hpp"

#include <algorithm>
#include <cstdio>
#include <print>

#include <unistd.h>

namespace layby::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto line_interval = 5s;

}  // namespace

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      next_update_at_(std::chrono::steady_clock::now() + (is_terminal_ ? 0s : line_interval)) {}

ProgressBar::~ProgressBar() {
  if (is_drawn_) std::fputc('\n', stderr);
}

void ProgressBar::update(std::uint64_t done_count, std::uint64_t total_count) {
  const auto now = std::chrono::steady_clock::now();
  if (total_count == 0 || (now < next_update_at_ && !(is_terminal_ && done_count == total_count))) return;
  if (!is_terminal_) {
    next_update_at_ = now + line_interval;
    return std::print(stderr, "{}: {} of {}\n", label_, done_count, total_count);
  }
  constexpr std::uint64_t width = 30;
  next_update_at_ = now + 100ms;
  is_drawn_ = true;
  std::print(stderr, "\r{:<9} [{:<{}}] {:>3}%  {} of {}\x1b[K", label_,
             std::string(std::min(done_count, total_count) * width / total_count, '#'), width,
             done_count * 100 / total_count, done_count, total_count);
}

}  // namespace layby::cli
