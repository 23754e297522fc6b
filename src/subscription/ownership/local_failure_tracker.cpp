#include "subscription/ownership/local_failure_tracker.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <format>

#include "core/backoff.hpp"
#include "subscription/shard/record_store.hpp"

namespace layby::subscription {
namespace {

/// An error that may be the broker's or the shard's counts as local from this many consecutive failures on.
constexpr int min_failure_count = 3;
constexpr int max_cooldown_leases = 30;

/// Writes 8 MiB the way a shard does, so that a quota or a file size limit shows too.
bool has_temp_space() {
  constexpr std::size_t record_bytes = std::size_t{1} << 20;
  constexpr std::uint64_t record_count = 8;
  const std::string record(record_bytes, '\0');
  try {
    RecordStore store{record_bytes};
    for (std::uint64_t index = 0; index <= record_count; ++index) store.put({.index = index}, record);
    return true;
  } catch (const TempFileError&) {
    return false;
  }
}

}  // namespace

void LocalFailureTracker::record_shard_failure(const std::exception& error, int failure_count, Duration restart_delay) {
  const bool is_temp_file_error = get_error_code(error) == ErrorCode::temp_file;
  if (!is_temp_file_error && failure_count < min_failure_count) return;
  // A partition that is unavailable would be so for the next node too. A refusal can depend on this node's login.
  if (is_retriable(get_error_code(error))) return;

  const Time now = context_.node.clock.now();
  const Duration lease = context_.node.options.lease;
  const Duration max_cooldown = lease * max_cooldown_leases;
  const core::Lock lock{mutex_};
  if (!failure_) {
    relapse_count_ = recovered_at_ && now - *recovered_at_ < max_cooldown ? relapse_count_ + 1 : 0;
    context_.node.log.warning("{}: this node is unready and gives its shards to nodes that are ready: {}",
                              context_.id.text(), error.what());
  }
  failure_ = std::format("a shard keeps failing on this node: {}", error.what());
  needs_temp_space_ = needs_temp_space_ || is_temp_file_error;
  cooldown_end_ =
      std::max(cooldown_end_, now + restart_delay + core::compute_backoff(lease / 2, max_cooldown, relapse_count_));
  changed_.notify();
}

void LocalFailureTracker::check_recovery() {
  core::Lock lock{mutex_};
  const auto is_cooled_down = [this]() LAYBY_REQUIRES(mutex_) {
    return failure_ && context_.node.clock.now() >= cooldown_end_;
  };
  if (!is_cooled_down()) return;
  if (needs_temp_space_) {
    lock.unlock();
    if (!has_temp_space()) return;
    lock.lock();
    if (!is_cooled_down()) return;
  }
  failure_.reset();
  needs_temp_space_ = false;
  recovered_at_ = context_.node.clock.now();
  context_.node.log.info("{}: this node takes shards again", context_.id.text());
  changed_.notify();
}

std::optional<std::string> LocalFailureTracker::get_failure() const {
  const core::Lock lock{mutex_};
  return failure_;
}

}  // namespace layby::subscription
