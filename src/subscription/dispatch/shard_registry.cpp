#include "subscription/dispatch/shard_registry.hpp"

#include <set>
#include <string>
#include <utility>

namespace layby::subscription {
namespace {

void update_blocked_keys(ShardExecutor& executor, const ShardRegistry::Executors& executors) {
  std::set<std::string> keys;
  for (const auto& other : executors) {
    if (other->get_id() == executor.get_id() && !other->is_attached()) keys.merge(other->get_busy_keys());
  }
  executor.set_blocked_keys(std::move(keys));
}

}  // namespace

ShardHandle ShardRegistry::add_executor(std::shared_ptr<ShardExecutor> executor) {
  update_blocked_keys(*executor, *get_executors());
  {
    const core::Lock lock{mutex_};
    auto executors = std::make_shared<Executors>(*executors_);
    executors->push_back(executor);
    executors_ = std::move(executors);
    ++version_;
  }
  // A call may have ended before the executor was listed.
  invalidate_blocked_keys();
  return ShardHandle{std::move(executor)};
}

std::shared_ptr<const ShardRegistry::Executors> ShardRegistry::get_executors() const {
  const core::Lock lock{mutex_};
  return executors_;
}

std::vector<ShardHandle> ShardRegistry::get_shards() const {
  const auto executors = get_executors();
  std::vector<ShardHandle> shards;
  for (const auto& executor : *executors) {
    if (executor->is_attached()) shards.emplace_back(executor);
  }
  return shards;
}

std::optional<ShardHandle> ShardRegistry::find_shard(Partition id) const {
  const auto executors = get_executors();
  for (const auto& executor : *executors) {
    if (executor->get_id() == id && executor->is_attached()) return ShardHandle{executor};
  }
  return std::nullopt;
}

void ShardRegistry::remove_drained_executors() {
  const bool blocked_keys_stale = blocked_keys_stale_.exchange(false);
  const auto executors = get_executors();
  for (const auto& executor : *executors) {
    if (executor->is_attached()) {
      if (blocked_keys_stale) update_blocked_keys(*executor, *executors);
    } else if (executor->release_if_drained()) {
      const core::Lock lock{mutex_};
      auto remaining = std::make_shared<Executors>(*executors_);
      std::erase(*remaining, executor);
      executors_ = std::move(remaining);
      ++version_;
    }
  }
}

}  // namespace layby::subscription
