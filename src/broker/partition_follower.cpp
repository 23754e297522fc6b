#include "broker/partition_follower.hpp"

#include <chrono>
#include <format>
#include <utility>

#include <boost/scope/scope_fail.hpp>

namespace layby::broker {

PartitionFollower::PartitionFollower(Reader& reader, TopicPartition partition, Offset position,
                                     std::function<void()> on_ready)
    : reader_(reader), partition_(std::move(partition)), position_(position), on_ready_(std::move(on_ready)) {}

void PartitionFollower::seek(Offset position) {
  cursor_.reset();
  position_ = position;
}

bool PartitionFollower::poll_batch(const BatchConsumer& consume) {
  const boost::scope::scope_fail close_cursor{[this] { cursor_.reset(); }};
  if (!cursor_) {
    cursor_ = reader_.open(partition_, position_, [this] {
      ready_.notify();
      if (on_ready_) on_ready_();
    });
  }
  const auto batch = cursor_->poll();
  if (!batch) return false;
  consume(*batch);
  position_ = batch->next_offset;
  return true;
}

bool PartitionFollower::poll_records(const RecordConsumer& consume) {
  return poll_batch([&](const Batch& batch) {
    for (const RecordView& record : batch.records) consume(record);
  });
}

void PartitionFollower::drain_records(const RecordConsumer& consume) {
  while (poll_records(consume)) {
  }
}

void PartitionFollower::follow(const BatchConsumer& consume, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (!poll_batch(consume)) ready_.wait_for(std::chrono::hours{1}, stop);
  }
}

void PartitionFollower::read_batch(Offset end, const BatchConsumer& consume, const std::stop_token& stop) {
  while (!stop.stop_requested() && !poll_batch(consume)) {
    if (ready_.wait_for(stall_timeout, stop) || stop.stop_requested()) continue;
    throw BrokerError(
        std::format("reading {} [{}] stalled at offset {} of {}: the broker is down, or a transaction is still open",
                    partition_.topic, partition_.partition, position_, end));
  }
}

}  // namespace layby::broker
