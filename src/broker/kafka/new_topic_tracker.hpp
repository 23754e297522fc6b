#pragma once

#include <map>
#include <string>

#include "broker/kafka/cluster.hpp"
#include "core/mutex.hpp"

namespace layby::broker::kafka {

/// Tracks the topics whose metadata may not have reached every broker yet. Thread-safe.
class NewTopicTracker {
 public:
  explicit NewTopicTracker(Duration propagation_time) : propagation_time_(propagation_time) {}

  /// The period starts when an id is first recorded, so the deletion of an older topic is reported without delay.
  void record_topic(const std::string& name, const std::string& id) {
    const core::Lock lock{mutex_};
    Entry& entry = entries_[name];
    if (entry.id != id) entry = {.id = id, .new_until = Deadline{propagation_time_}};
  }

  void erase_topic(const std::string& name) {
    const core::Lock lock{mutex_};
    entries_.erase(name);
  }

  [[nodiscard]] bool contains(const std::string& name) {
    const core::Lock lock{mutex_};
    const auto entry = entries_.find(name);
    return entry != entries_.end() && !entry->second.new_until.has_expired();
  }

 private:
  struct Entry {
    std::string id;
    Deadline new_until{Duration{}};
  };

  Duration propagation_time_;
  core::Mutex mutex_;
  std::map<std::string, Entry> entries_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::broker::kafka
