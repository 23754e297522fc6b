#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "broker/kafka/cluster.hpp"
#include "broker/kafka/handles.hpp"

namespace layby::broker::kafka {

/// One librdkafka instance, which needs no polling. Destroying it discards its pending requests. Thread-safe.
class Client {
 public:
  /// Called from librdkafka's threads.
  struct Hooks {
    std::function<void(const rd_kafka_message_t&)> on_delivery{};
    std::function<void(std::string_view facility, std::string_view line)> on_log{};
    /// A request of this API got no response, so the broker may still receive it.
    std::function<void(std::int16_t api)> on_unanswered{};
  };

  /// Throws ConfigError.
  Client(std::shared_ptr<Cluster> cluster, const ClientProfile& profile, Hooks hooks);

  [[nodiscard]] rd_kafka_t* get() const { return handle_.get(); }
  [[nodiscard]] Cluster& get_cluster() const { return *cluster_; }

  /// Returns and clears this thread's latest topic-level error. librdkafka reports those through the error callback,
  /// on the thread that consumes, and not among the messages.
  static KafkaError take_topic_error();

 private:
  static void handle_event(rd_kafka_t* handle, rd_kafka_event_t* raw_event, void* self);
  static void handle_log(const rd_kafka_t* handle, int level, const char* facility, const char* line);
  void add_response_interceptor(rd_kafka_conf_t* conf);

  std::shared_ptr<Cluster> cluster_;
  Hooks hooks_;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace layby::broker::kafka
