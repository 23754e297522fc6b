#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/mutex.hpp"
#include "subscription/dispatch/shard_executor.hpp"
#include "subscription/dispatch/shard_handle.hpp"

namespace layby::subscription {

/// Owns a subscription's ShardExecutors: the attached ones, and those of earlier terms that still have open calls. A
/// shard can return to this node while such a call is open, and must not call that key meanwhile.
///
/// Thread-safe. `mutex_` is a leaf lock, held only to copy or replace the pointer to an immutable list.
class ShardRegistry {
 public:
  using Executors = std::vector<std::shared_ptr<ShardExecutor>>;

  /// No other executor of the same shard may be attached.
  ShardHandle add_executor(std::shared_ptr<ShardExecutor> executor);

  [[nodiscard]] std::shared_ptr<const Executors> get_executors() const;
  /// Changes whenever the result of `get_executors` does.
  [[nodiscard]] std::uint64_t get_version() const { return version_; }
  /// These two cover only attached shards.
  [[nodiscard]] std::vector<ShardHandle> get_shards() const;
  [[nodiscard]] std::optional<ShardHandle> find_shard(Partition id) const;

  /// A call of a detached executor has ended.
  void invalidate_blocked_keys() { blocked_keys_stale_ = true; }
  /// Removes the detached executors that have no open call, and unblocks the keys whose calls have ended. For one
  /// thread at a time.
  void remove_drained_executors();

 private:
  mutable core::Mutex mutex_;
  std::shared_ptr<const Executors> executors_ LAYBY_GUARDED_BY(mutex_) = std::make_shared<Executors>();
  std::atomic<std::uint64_t> version_ = 1;
  std::atomic<bool> blocked_keys_stale_ = false;
};

}  // namespace layby::subscription
