#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include "core/auto_reset_event.hpp"
#include "layby/role.hpp"
#include "ops/context.hpp"
#include "ops/readers/timed_mutex.hpp"

namespace layby::election {
class CoordinationCache;
}

namespace layby::ops {

/// Reads every role from the coordination topic, from the first call on. Thread-safe.
class RoleReader {
 public:
  using Roles = std::map<Role, RoleState>;

  explicit RoleReader(const Context& context);
  RoleReader(const RoleReader&) = delete;
  RoleReader& operator=(const RoleReader&) = delete;
  ~RoleReader();

  /// The result is at most 500 ms old. None on timeout: call it again. Throws BrokerError.
  std::optional<Roles> read_roles(const std::stop_token& stop);

 private:
  bool read_to_end(const std::stop_token& stop) LAYBY_REQUIRES(mutex_);

  const Context& context_;
  TimedMutex mutex_;
  core::AutoResetEvent readable_;
  std::unique_ptr<election::CoordinationCache> cache_ LAYBY_GUARDED_BY(mutex_);
  Roles roles_ LAYBY_GUARDED_BY(mutex_);
  Time read_at_ LAYBY_GUARDED_BY(mutex_){};
};

}  // namespace layby::ops
