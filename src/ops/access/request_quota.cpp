#include "ops/access/request_quota.hpp"

#include "ops/http_error.hpp"

namespace layby::ops {

std::shared_ptr<void> RequestQuota::admit_request(const Principal& principal) {
  {
    const core::Lock lock{mutex_};
    const auto caller = open_requests_.find({principal.access, principal.name});
    if (caller != open_requests_.end() && caller->second >= max_requests_per_caller) {
      throw HttpError(429, "this caller has too many concurrent requests: retry when some have completed");
    }
    if (principal.access == Access::view && viewer_request_count_ >= max_viewer_requests) {
      throw HttpError(429, "viewers have too many concurrent requests: retry later");
    }
    adjust_count(principal, 1);
  }
  return {nullptr, [this, principal](void* /*unused*/) {
            const core::Lock lock{mutex_};
            adjust_count(principal, -1);
          }};
}

void RequestQuota::adjust_count(const Principal& principal, int delta) {
  if (principal.access == Access::view) viewer_request_count_ += delta;
  const std::pair caller{principal.access, principal.name};
  open_requests_[caller] += delta;
  if (open_requests_[caller] == 0) open_requests_.erase(caller);
}

}  // namespace layby::ops
