#pragma once

#include <cstddef>

namespace layby::subscription {

/// The resource limits of one shard. Tests lower them to exercise the behavior at each limit.
struct Limits {
  /// KeyQueues in memory. Each can add 40 bytes to the checkpoint, which must fit in one record.
  std::size_t max_queue_count = 12'000;
  /// Stored records beyond this size move from memory to the spill file.
  std::size_t max_memory_bytes = 1 << 20;
  /// The size of unfinished records. Beyond it, a key that exceeds the per-key limit is deferred in the source.
  std::size_t max_buffered_bytes = 256 << 20;
  std::size_t max_buffered_bytes_per_key = 1 << 20;
  /// The target size of one transaction.
  std::size_t target_commit_bytes = 1 << 20;
  std::size_t target_commit_entries = 2'000;
  /// Resolutions and answers kept for ops. Beyond this the oldest are dropped.
  std::size_t max_outbox_size = 50'000;
};

}  // namespace layby::subscription
