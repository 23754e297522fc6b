#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "broker/backend.hpp"
#include "broker/kafka/client.hpp"

namespace layby::broker::kafka {

/// One partition, fetched by one consumer into a dedicated queue, without a consumer group. Not thread-safe.
class PartitionQueue {
 public:
  struct PollResult {
    /// Null if the position has not moved.
    std::shared_ptr<const Batch> batch{};
    std::size_t bytes = 0;
    /// The queue is empty now.
    bool is_drained = false;
    /// A fetch timed out at the end of the partition.
    bool is_at_end = false;
    /// The error that followed the batch. After one, `poll` must not be called again.
    KafkaError error{};
  };

  /// `on_ready` must outlive this object.
  PartitionQueue(std::shared_ptr<Client> consumer, TopicPartition partition, Offset from,
                 std::function<void()>& on_ready);
  PartitionQueue(const PartitionQueue&) = delete;
  PartitionQueue& operator=(const PartitionQueue&) = delete;
  ~PartitionQueue();

  PollResult poll();
  [[nodiscard]] Offset get_next_offset() const { return next_offset_; }

 private:
  void handle_event(const rd_kafka_message_t& event, PollResult& result);
  void handle_error(KafkaError error, PollResult& result) const;
  [[nodiscard]] Offset query_position() const;

  std::shared_ptr<Client> consumer_;
  TopicPartition partition_;
  Offset next_offset_;
  Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
  Queue queue_;
  PartitionList position_query_;
};

}  // namespace layby::broker::kafka
