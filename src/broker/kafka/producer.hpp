#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "broker/kafka/client.hpp"
#include "core/mutex.hpp"
#include "layby/record.hpp"

namespace layby::broker::kafka {

/// An idempotent producer that waits for delivery reports. Thread-safe.
class Producer {
 public:
  struct Result {
    std::vector<Offset> offsets{};
    KafkaError error{};
    /// The topic of the record that failed.
    std::string topic{};
  };

  Producer(std::shared_ptr<Cluster> cluster, const KafkaSettings& overrides, Client::Hooks hooks = {});
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer();

  /// Returns once all `records` are stored or one has failed. After a failure others may still be in flight, so destroy
  /// the producer. `get_deadline` is called once for each slice of `records`.
  Result send(std::span<const Record> records, const std::function<Deadline()>& get_deadline);

  [[nodiscard]] const Client& get_client() const { return client_; }

 private:
  /// The delivery state of one slice. Guarded by `mutex_` while it is in `slices_by_last_id_`.
  struct PendingSlice {
    std::span<Offset> offsets;
    std::size_t pending_count = 0;
    KafkaError error{};
    std::size_t failed_index = 0;
  };

  void send_slice(std::span<const Record> records, PendingSlice& pending, const Deadline& deadline);
  [[nodiscard]] KafkaError enqueue(const Record& record, std::uintptr_t record_id) const;
  void handle_delivery_report(const rd_kafka_message_t& message);

  core::Mutex mutex_;
  std::condition_variable slice_completed_;
  /// Each record carries an id and not a pointer, since its delivery report can arrive after `send` has timed out.
  std::uintptr_t next_record_id_ LAYBY_GUARDED_BY(mutex_) = 1;
  std::map<std::uintptr_t, PendingSlice*> slices_by_last_id_ LAYBY_GUARDED_BY(mutex_);
  Client client_;
  std::size_t batch_bytes_;
  int linger_ms_;
};

}  // namespace layby::broker::kafka
