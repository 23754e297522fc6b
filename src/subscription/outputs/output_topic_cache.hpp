#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/mutex.hpp"
#include "subscription/outputs/output_topic.hpp"

namespace layby::subscription {

/// Caches output topics' metadata, and fetches it on threads of its own. Thread-safe; only `stop` blocks.
class OutputTopicCache {
 public:
  enum class Scope { all_metadata, partition_health };

  explicit OutputTopicCache(broker::Backend& backend) : backend_(backend) {}

  /// Returns null if the topic is not cached.
  [[nodiscard]] std::shared_ptr<const OutputTopic> find_topic(const std::string& name) const;
  /// Fetches `scope` of the topic, unless any fetch of it is pending. Then a thread of the cache calls `on_fetched`,
  /// which may be null.
  void refresh_topic(const std::string& name, Scope scope, std::function<void()> on_fetched);
  void clear();
  /// Waits for the fetches in progress. No callback is called after it returns.
  void stop();

 private:
  void fetch_topics(const std::stop_token& stop);

  broker::Backend& backend_;
  mutable core::Mutex mutex_;
  std::condition_variable_any queue_changed_;
  std::map<std::string, std::shared_ptr<const OutputTopic>> topics_ LAYBY_GUARDED_BY(mutex_);
  /// The callbacks of each topic that is in `queue_` or being fetched.
  std::map<std::string, std::vector<std::function<void()>>> callbacks_ LAYBY_GUARDED_BY(mutex_);
  std::deque<std::pair<std::string, Scope>> queue_ LAYBY_GUARDED_BY(mutex_);
  bool stopped_ LAYBY_GUARDED_BY(mutex_) = false;
  /// Grows under `mutex_` until `stopped_` is set.
  std::vector<std::jthread> threads_;
};

}  // namespace layby::subscription
