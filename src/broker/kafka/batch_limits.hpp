#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "core/mutex.hpp"

namespace layby::broker::kafka {

/// The batch size limit of each topic whose settings have been read. Thread-safe.
class BatchLimits {
 public:
  void set_max_bytes(const std::string& topic, std::size_t max_bytes) {
    const core::Lock lock{mutex_};
    max_bytes_[topic] = max_bytes;
  }

  /// Returns the largest `size_t` for a topic whose limit is unknown.
  [[nodiscard]] std::size_t get_max_bytes(std::string_view topic) const {
    const core::Lock lock{mutex_};
    const auto limit = max_bytes_.find(topic);
    return limit == max_bytes_.end() ? std::numeric_limits<std::size_t>::max() : limit->second;
  }

 private:
  mutable core::Mutex mutex_;
  std::map<std::string, std::size_t, std::less<>> max_bytes_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::broker::kafka
