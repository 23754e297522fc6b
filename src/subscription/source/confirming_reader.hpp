#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "broker/backend.hpp"
#include "core/auto_reset_event.hpp"
#include "core/mutex.hpp"

namespace layby::subscription {

struct SubscriptionContext;

/// Reads source partitions, and withholds each batch until a metadata request that began after the batch was fetched
/// has confirmed the topic's id and partition count. An existing partition receives moved keys as soon as a producer
/// sees a new count. All cursors of a topic share each request. Thread-safe.
class ConfirmingReader {
  struct Subscriber;

 public:
  /// For one thread at a time.
  class Cursor {
   public:
    Cursor(ConfirmingReader& reader, const broker::TopicPartition& partition, Offset from,
           const std::function<void()>& on_ready);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

    /// As broker::Cursor::take, but only for records that were written while the topic was as `expected`.
    std::shared_ptr<const broker::Batch> take(const broker::TopicInfo& expected);

   private:
    ConfirmingReader& reader_;
    std::unique_ptr<broker::Cursor> cursor_;
    std::shared_ptr<Subscriber> subscriber_;
    std::shared_ptr<const broker::Batch> withheld_;
  };

  /// `on_mismatch` is notified when a topic is not as a cursor expects.
  ConfirmingReader(const SubscriptionContext& context, std::unique_ptr<broker::Reader> reader,
                   core::AutoResetEvent& on_mismatch);

 private:
  /// A cursor's state. All but `partition` is guarded by `mutex_`.
  struct Subscriber {
    broker::TopicPartition partition;
    /// Empty once the cursor is destroyed.
    std::function<void()> on_ready;
    broker::TopicInfo expected{};
    Offset confirmed_end = 0;
    /// The end of the withheld batch, while a request is open.
    std::optional<Offset> requested_end{};
    /// The latest that is known. A metadata request that begins later confirms the records below it too.
    Offset high_watermark = 0;
    bool is_watermark_requested = false;
  };
  using Requests = std::vector<std::shared_ptr<Subscriber>>;

  /// Returns whether `batch` is confirmed, and otherwise requests that.
  bool check_batch(const std::shared_ptr<Subscriber>& subscriber, const broker::Batch& batch,
                   const broker::TopicInfo& expected);
  void process_requests(const std::stop_token& stop);
  void confirm_topic(const std::string& topic, const Requests& requests);
  void process_watermark_requests(const std::stop_token& stop);
  void fetch_watermarks(const std::string& topic, const Requests& requests);

  broker::Backend& backend_;
  const Clock& clock_;
  std::unique_ptr<broker::Reader> reader_;
  core::AutoResetEvent& on_mismatch_;
  core::AutoResetEvent wakeup_;
  core::AutoResetEvent watermark_wakeup_;
  core::Mutex mutex_;
  /// Both are by topic.
  std::map<std::string, Requests> requests_ LAYBY_GUARDED_BY(mutex_);
  std::map<std::string, Requests> watermark_requests_ LAYBY_GUARDED_BY(mutex_);
  /// Cursors that are told to repeat their request after a delay, and when the first of them was rejected. Used only by
  /// `thread_`.
  Requests rejected_;
  Time rejected_at_{};
  std::jthread thread_;
  /// Separate from `thread_`, because an offset request blocks for as long as one partition has no leader.
  std::jthread watermark_thread_;
};

}  // namespace layby::subscription
