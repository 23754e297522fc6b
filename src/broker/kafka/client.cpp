#include "broker/kafka/client.hpp"

#include <array>
#include <format>
#include <tuple>
#include <utility>

#include <syslog.h>

#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::broker::kafka {
namespace {

thread_local KafkaError topic_error;

void record_topic_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* /*self*/) {
  topic_error = KafkaError{static_cast<rd_kafka_resp_err_t>(code), reason};
}

void record_throttle_time(rd_kafka_t* /*handle*/, const char* /*broker_name*/, std::int32_t broker_id,
                          int throttle_time_ms, void* self) {
  Cluster& cluster = static_cast<Client*>(self)->get_cluster();
  cluster.get_throttle_tracker().record_throttle_time(broker_id, Duration{throttle_time_ms});
}

}  // namespace

KafkaError Client::take_topic_error() { return std::exchange(topic_error, {}); }

Client::Client(std::shared_ptr<Cluster> cluster, const ClientProfile& profile, Hooks hooks)
    : cluster_(std::move(cluster)), hooks_(std::move(hooks)) {
  Conf conf = cluster_->get_settings().make_conf(profile);
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), handle_log);
  rd_kafka_conf_set_background_event_cb(conf.get(), handle_event);
  if (profile.type == RD_KAFKA_CONSUMER) rd_kafka_conf_set_error_cb(conf.get(), record_topic_error);
  rd_kafka_conf_set_events(conf.get(), RD_KAFKA_EVENT_ERROR | (hooks_.on_delivery ? RD_KAFKA_EVENT_DR : 0));
  if (hooks_.on_delivery) rd_kafka_conf_set_throttle_cb(conf.get(), record_throttle_time);
  if (hooks_.on_unanswered) add_response_interceptor(conf.get());

  std::array<char, 512> error_text{};
  handle_.reset(rd_kafka_new(profile.type, conf.get(), error_text.data(), error_text.size()));
  if (!handle_) {
    throw ConfigError(std::format("cannot make a Kafka client: {}; check the Kafka settings",
                                  core::escape_control_chars(cluster_->get_settings().redact(error_text.data()))));
  }
  std::ignore = conf.release();
  rd_kafka_queue_forward(Queue{rd_kafka_queue_get_main(get())}.get(),
                         Queue{rd_kafka_queue_get_background(get())}.get());
}

void Client::add_response_interceptor(rd_kafka_conf_t* conf) {
  constexpr auto on_response = [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api, std::int16_t,
                                  std::int32_t, std::size_t, std::int64_t, rd_kafka_resp_err_t error, void* self) {
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) static_cast<Client*>(self)->hooks_.on_unanswered(api);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  static constexpr rd_kafka_interceptor_f_on_response_received_t* interceptor = on_response;
  constexpr auto on_new = [](rd_kafka_t* handle, const rd_kafka_conf_t*, void* self, char*, std::size_t) {
    return rd_kafka_interceptor_add_on_response_received(handle, "layby", interceptor, self);
  };
  rd_kafka_conf_interceptor_add_on_new(conf, "layby", on_new, this);
}

void Client::handle_event(rd_kafka_t* /*handle*/, rd_kafka_event_t* raw_event, void* self) {
  const Event event{raw_event};
  const Client& client = *static_cast<Client*>(self);
  if (rd_kafka_event_type(raw_event) == RD_KAFKA_EVENT_DR) {
    while (const rd_kafka_message_t* message = rd_kafka_event_message_next(raw_event))
      client.hooks_.on_delivery(*message);
  } else if (rd_kafka_event_type(raw_event) == RD_KAFKA_EVENT_ERROR && rd_kafka_event_error_is_fatal(raw_event) == 0) {
    client.cluster_->record_connection_error(
        KafkaError{rd_kafka_event_error(raw_event), rd_kafka_event_error_string(raw_event)});
  }
}

void Client::handle_log(const rd_kafka_t* handle, int level, const char* facility, const char* line) {
  const Client& client = *static_cast<Client*>(rd_kafka_opaque(handle));
  if (client.hooks_.on_log) client.hooks_.on_log(facility, line);
  // A connection that the broker closes, as it does for the wrong protocol, raises no error.
  if (level > LOG_ERR && level < LOG_DEBUG && std::string_view{facility} == "FAIL")
    client.cluster_->record_disconnect(line);
  client.cluster_->log_debug(facility, line);
}

}  // namespace layby::broker::kafka
