#include "subscription/ownership/commit_pacer.hpp"

#include <cstddef>
#include <utility>

#include <boost/scope/scope_exit.hpp>

#include "broker/validation.hpp"

namespace layby::subscription {
namespace {

/// Smaller commits, such as a checkpoint alone, never wait.
constexpr std::size_t min_paced_bytes = 16 << 10;
constexpr Duration poll_interval{50};
constexpr const char* throttling_text =
    "Kafka throttles this node's writes, so holding and emitting are slow: raise the quota of its user or client.id";

}  // namespace

std::size_t CommitPacer::get_max_commit_bytes() {
  const core::Lock lock{mutex_};
  advance_locked();
  return budget_.get_max_commit_bytes();
}

void CommitPacer::run_commit(std::span<const Record> records, const std::function<bool()>& is_urgent,
                             const std::function<void()>& commit) {
  std::size_t bytes = 0;
  for (const Record& record : records) bytes += broker::get_record_bytes(record);
  if (bytes < min_paced_bytes) return commit();

  {
    core::Lock lock{mutex_};
    const auto position = queue_.insert(queue_.end(), bytes);
    for (advance_locked(); !is_urgent(); advance_locked()) {
      if (position == queue_.begin() && budget_.can_start_commit(bytes)) break;
      budget_changed_.wait_for(lock, poll_interval);
    }
    queue_.erase(position);
    budget_.start_commit(bytes);
    budget_changed_.notify_all();
  }
  const boost::scope::scope_exit finish{[&] {
    const core::Lock lock{mutex_};
    advance_locked();
    budget_.finish_commit(bytes);
    budget_changed_.notify_all();
  }};
  commit();
}

bool CommitPacer::poll_throttling(const core::Logger& log) {
  core::Lock lock{mutex_};
  advance_locked();
  const bool throttled = budget_.is_throttled();
  if (std::exchange(throttled_, throttled) == throttled) return false;
  lock.unlock();
  if (throttled) {
    log.warning("{}", throttling_text);
  } else {
    log.info("Kafka no longer throttles this node's writes");
  }
  return true;
}

std::optional<std::string> CommitPacer::get_throttling() const {
  const core::Lock lock{mutex_};
  return throttled_ ? std::optional<std::string>{throttling_text} : std::nullopt;
}

}  // namespace layby::subscription
