#pragma once

#include <span>

#include "broker/backend.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"
#include "ops/view/view.hpp"

namespace layby::ops {

/// Applies each record of the log to the view once and in order, from whichever thread has it first: the follower, or
/// the leader that has just committed it and need not read it back. Thread-safe.
class LogApplier {
 public:
  LogApplier(View& view, std::string topic, core::Logger logger)
      : view_(view), topic_(std::move(topic)), logger_(std::move(logger)) {}

  /// Applies the next batch of the log. Throws IntegrityError for a newer format.
  void apply_records(const broker::Batch& batch);

  /// Applies one transaction's `records`, which have these `offsets`. Requires that the view has every earlier
  /// transaction.
  void apply_records(std::span<const LogRecord> records, std::span<const Offset> offsets);

 private:
  View& view_;
  std::string topic_;
  core::Logger logger_;
  /// Makes reading the view's position and applying the records after it atomic. Locked before the view's mutexes.
  core::Mutex mutex_;
};

}  // namespace layby::ops
