#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "broker/backend.hpp"
#include "core/auto_reset_event.hpp"

namespace layby::broker {

/// Reads one partition in order, and owns the position and the cursor. For one thread at a time.
///
/// The position advances once a batch has been consumed. If the broker or the consumer throws, the cursor is closed,
/// and the next call repeats that batch.
class PartitionFollower {
 public:
  using BatchConsumer = std::function<void(const Batch&)>;
  using RecordConsumer = std::function<void(const RecordView&)>;

  /// The first read opens the cursor. `reader` must outlive this. `on_ready` is as for `Reader::open`, and may be null.
  PartitionFollower(Reader& reader, TopicPartition partition, Offset position, std::function<void()> on_ready = {});

  /// The offset at which the next batch starts.
  [[nodiscard]] Offset get_position() const { return position_; }
  void seek(Offset position);

  /// Consumes the next batch if one has arrived, and returns whether one had. It never waits.
  bool poll_batch(const BatchConsumer& consume);
  /// The same, for each record of that batch.
  bool poll_records(const RecordConsumer& consume);
  /// Consumes all the records that have arrived. It never waits.
  void drain_records(const RecordConsumer& consume);

  /// Consumes batches, and waits for more, until `stop` is requested.
  void follow(const BatchConsumer& consume, const std::stop_token& stop);
  /// Consumes one batch, and waits for it unless `stop` is requested. The caller must know that the partition extends
  /// to `end`, which is beyond the position. Throws BrokerError after `stall_timeout`.
  void read_batch(Offset end, const BatchConsumer& consume, const std::stop_token& stop = {});

  /// Longer than Kafka takes, by default, to abort a dead producer's transaction.
  static constexpr Duration stall_timeout{90'000};

 private:
  Reader& reader_;
  TopicPartition partition_;
  Offset position_;
  std::function<void()> on_ready_;
  core::AutoResetEvent ready_;
  /// Null before the first read, and after a seek or a failure.
  std::unique_ptr<Cursor> cursor_;
};

}  // namespace layby::broker
