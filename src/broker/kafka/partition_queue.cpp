#include "broker/kafka/partition_queue.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <unordered_map>
#include <utility>

#include "broker/validation.hpp"
#include "core/mutex.hpp"

namespace layby::broker::kafka {
namespace {

std::optional<std::string_view> make_view(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view{static_cast<const char*>(data), size};
}

std::vector<HeaderView> parse_headers(const rd_kafka_message_t& message) {
  std::vector<HeaderView> views;
  rd_kafka_headers_t* headers = nullptr;
  const rd_kafka_resp_err_t error = rd_kafka_message_headers(&message, &headers);
  if (error == RD_KAFKA_RESP_ERR__NOENT) return views;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw RefusedError(
        std::format("cannot read the headers of the record at offset {} of {} [{}]: it has more than {}, or they are "
                    "damaged; see Limits in docs/brokers.md",
                    message.offset, rd_kafka_topic_name(message.rkt), message.partition, max_header_count));
  }
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers, views.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    views.push_back({.name = name, .value = make_view(value, size)});
  }
  return views;
}

/// Zero-copy views into librdkafka's fetch buffers.
class MessageBatch final : public Batch, private HeaderViews::Source {
 public:
  MessageBatch(std::shared_ptr<Client> consumer, std::span<rd_kafka_message_t* const> messages)
      : consumer_(std::move(consumer)), messages_(messages.begin(), messages.end()) {
    records.reserve(messages.size());
  }
  MessageBatch(const MessageBatch&) = delete;
  MessageBatch& operator=(const MessageBatch&) = delete;
  ~MessageBatch() override { std::ranges::for_each(messages_, rd_kafka_message_destroy); }

  /// `messages_` also contains events, so `index` can differ from the record's index.
  void add(std::size_t index) {
    const rd_kafka_message_t& message = *messages_[index];
    records.push_back({.offset = message.offset,
                       .timestamp = Time{Duration{rd_kafka_message_timestamp(&message, nullptr)}},
                       .key = make_view(message.key, message.key_len),
                       .value = make_view(message.payload, message.len),
                       .headers = {*this, index}});
  }

 private:
  std::span<const HeaderView> parse_record_headers(std::size_t index) const override {
    const core::Lock lock{mutex_};
    if (const auto cached = headers_.find(index); cached != headers_.end()) return cached->second;
    std::vector<HeaderView> views = parse_headers(*messages_[index]);
    if (views.empty()) return {};
    return headers_[index] = std::move(views);
  }

  // A consumer cannot be destroyed before its messages.
  std::shared_ptr<Client> consumer_;
  std::vector<rd_kafka_message_t*> messages_;
  mutable core::Mutex mutex_;
  mutable std::unordered_map<std::size_t, std::vector<HeaderView>> headers_ LAYBY_GUARDED_BY(mutex_);
};

void invoke_callback(rd_kafka_t* /*consumer*/, void* function) { (*static_cast<std::function<void()>*>(function))(); }

}  // namespace

PartitionQueue::PartitionQueue(std::shared_ptr<Client> consumer, TopicPartition partition, Offset from,
                               std::function<void()>& on_ready)
    : consumer_(std::move(consumer)),
      partition_(std::move(partition)),
      next_offset_(from),
      topic_(rd_kafka_topic_new(consumer_->get(), partition_.topic.c_str(), nullptr)),
      queue_(rd_kafka_queue_new(consumer_->get())),
      position_query_(rd_kafka_topic_partition_list_new(1)) {
  rd_kafka_topic_partition_list_add(position_query_.get(), partition_.topic.c_str(), partition_.partition);
  rd_kafka_queue_cb_event_enable(queue_.get(), invoke_callback, &on_ready);
  if (!topic_ || rd_kafka_consume_start_queue(topic_.get(), partition_.partition, from, queue_.get()) != 0) {
    consumer_->get_cluster().throw_error({Operation::read, "read " + partition_.topic},
                                         KafkaError{rd_kafka_last_error()});
  }
}

PartitionQueue::~PartitionQueue() {
  rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
  rd_kafka_consume_stop(topic_.get(), partition_.partition);
}

PartitionQueue::PollResult PartitionQueue::poll() {
  std::array<rd_kafka_message_t*, 1000> buffer;
  const ssize_t count = rd_kafka_consume_batch_queue(queue_.get(), 0, buffer.data(), buffer.size());
  const auto messages = std::span{buffer}.first(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  const auto batch = std::make_shared<MessageBatch>(consumer_, messages);
  const Offset previous_offset = next_offset_;

  PollResult result{.is_drained = messages.size() < buffer.size()};
  for (std::size_t index = 0; index < messages.size(); ++index) {
    const rd_kafka_message_t* message = messages[index];
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      handle_event(*message, result);
    } else {
      batch->add(index);
      next_offset_ = message->offset + 1;
      result.bytes += message->len;
      result.is_at_end = false;
    }
    if (result.error) break;
  }
  if (KafkaError error = Client::take_topic_error(); error && !result.error) handle_error(std::move(error), result);
  // Skips a trailing transaction marker now; the EOF event would arrive only after fetch.wait.max.ms.
  if (result.is_drained && !result.error) next_offset_ = std::max(next_offset_, query_position());

  if (next_offset_ > previous_offset) {
    batch->next_offset = next_offset_;
    result.batch = batch;
  }
  return result;
}

void PartitionQueue::handle_event(const rd_kafka_message_t& event, PollResult& result) {
  if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    next_offset_ = std::max(next_offset_, event.offset);
    result.is_at_end = true;
  } else {
    handle_error(KafkaError{event.err, rd_kafka_message_errstr(&event)}, result);
  }
}

void PartitionQueue::handle_error(KafkaError error, PollResult& result) const {
  // librdkafka may skip records after a client-side error; after a broker error it repeats the fetch.
  const bool may_skip = error.code < RD_KAFKA_RESP_ERR_UNKNOWN && !error.is_retriable();
  if (may_skip || !error.get_hint().empty()) {
    result.error = std::move(error);
  } else {
    consumer_->get_cluster().record_connection_error(error);
  }
}

Offset PartitionQueue::query_position() const {
  rd_kafka_position(consumer_->get(), position_query_.get());
  return position_query_->elems[0].offset;
}

}  // namespace layby::broker::kafka
