#include "subscription/outputs/output_topic_cache.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace layby::subscription {
namespace {

constexpr std::size_t max_thread_count = 8;
/// A handler can derive topic names from its input, so their number has no other bound.
constexpr std::size_t max_topic_count = 10'000;

}  // namespace

std::shared_ptr<const OutputTopic> OutputTopicCache::find_topic(const std::string& name) const {
  const core::Lock lock{mutex_};
  const auto topic = topics_.find(name);
  return topic == topics_.end() ? nullptr : topic->second;
}

void OutputTopicCache::refresh_topic(const std::string& name, Scope scope, std::function<void()> on_fetched) {
  const core::Lock lock{mutex_};
  if (stopped_) return;
  const auto [pending, inserted] = callbacks_.try_emplace(name);
  if (on_fetched) pending->second.push_back(std::move(on_fetched));
  if (!inserted) return;
  queue_.emplace_back(name, scope);
  if (threads_.size() < std::min(callbacks_.size(), max_thread_count)) {
    threads_.emplace_back([this](const std::stop_token& stop) { fetch_topics(stop); });
  }
  queue_changed_.notify_one();
}

void OutputTopicCache::clear() {
  const core::Lock lock{mutex_};
  topics_.clear();
}

void OutputTopicCache::stop() {
  {
    const core::Lock lock{mutex_};
    stopped_ = true;
    queue_.clear();
  }
  threads_.clear();
}

void OutputTopicCache::fetch_topics(const std::stop_token& stop) {
  core::Lock lock{mutex_};
  while (queue_changed_.wait(lock, stop, [this]() LAYBY_REQUIRES(mutex_) { return !queue_.empty(); })) {
    const auto [name, scope] = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    const auto cached = scope == Scope::partition_health ? find_topic(name) : nullptr;
    auto topic = std::make_shared<const OutputTopic>(cached ? check_partition_health(backend_, name, *cached)
                                                            : fetch_output_topic(backend_, name));
    lock.lock();
    if (topics_.size() >= max_topic_count) {
      std::erase_if(topics_, [](const auto& entry) { return entry.second->partition_count == 0; });
    }
    // A health check must not restore the metadata that `clear` has discarded meanwhile.
    if (!cached || topics_.contains(name)) topics_[name] = std::move(topic);
    const auto callbacks = std::move(callbacks_.extract(name).mapped());
    lock.unlock();
    for (const auto& callback : callbacks) callback();
    lock.lock();
  }
}

}  // namespace layby::subscription
