#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/mutex.hpp"
#include "ops/access/token_store.hpp"

namespace layby::ops {

/// Limits concurrent requests, so that neither one caller nor all viewers together can use every connection.
/// Thread-safe.
class RequestQuota {
 public:
  static constexpr int max_requests_per_caller = 128;
  static constexpr int max_viewer_requests = 256;

  /// Counts a request until the last copy of the result is destroyed, which must be before this object is. Throws
  /// HttpError with status 429 if a limit is reached.
  [[nodiscard]] std::shared_ptr<void> admit_request(const Principal& principal);

 private:
  void adjust_count(const Principal& principal, int delta) LAYBY_REQUIRES(mutex_);

  core::Mutex mutex_;
  std::map<std::pair<Access, std::string>, int> open_requests_ LAYBY_GUARDED_BY(mutex_);
  int viewer_request_count_ LAYBY_GUARDED_BY(mutex_) = 0;
};

}  // namespace layby::ops
