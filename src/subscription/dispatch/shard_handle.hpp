#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "subscription/dispatch/shard_executor.hpp"

namespace layby::subscription {

/// Access to one shard in one term. It never reaches a later term of the shard: after `detach`, `read` and `update`
/// return false. Thread-safe and cheap to copy. It must not be used after its Dispatcher has shut down.
///
/// The callbacks run under the shard's lock, so they must not block or use another handle.
class ShardHandle {
 public:
  explicit ShardHandle(std::shared_ptr<ShardExecutor> executor) : executor_(std::move(executor)) {}

  [[nodiscard]] Partition get_id() const { return executor_->get_id(); }

  /// Runs `visit` unless the shard is detached or has failed, and returns whether it did.
  bool read(const std::function<void(const Shard&)>& visit) const { return executor_->read(visit); }
  /// The same, for a change. If `mutate` throws, the shard has failed and the result is false.
  bool update(const std::function<void(Shard&)>& mutate) const { return executor_->update(mutate); }
  /// Throws the exception that made the shard fail, if it has failed.
  void rethrow_failure() const { executor_->rethrow_failure(); }
  /// Ends the term, and closes the shard's cursors. Open calls run on, and their verdicts are discarded.
  void detach() const { executor_->detach(); }

 private:
  std::shared_ptr<ShardExecutor> executor_;
};

}  // namespace layby::subscription
