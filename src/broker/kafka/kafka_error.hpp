#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <librdkafka/rdkafka.h>

#include "broker/access_requirements.hpp"

namespace layby::broker::kafka {

/// What a request does, for its error message.
struct OperationContext {
  /// The ACL operation that the request requires.
  Operation operation = Operation::describe;
  /// Completes "cannot ...", such as "create the topic orders".
  std::string description;
};

/// An error code of Kafka or librdkafka with its message, or success.
struct KafkaError {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string detail{};

  KafkaError() = default;
  /// If `text` is null or empty, `detail` is librdkafka's description of the code.
  explicit KafkaError(rd_kafka_resp_err_t error, const char* text = nullptr);
  /// Null means success.
  explicit KafkaError(const rd_kafka_error_t* error);

  explicit operator bool() const { return code != RD_KAFKA_RESP_ERR_NO_ERROR; }

  /// The broker is unreachable or busy, or a leader or coordinator is changing.
  [[nodiscard]] bool is_retriable() const;
  /// No response arrived, so the cause is in the connection and not in the request.
  [[nodiscard]] bool is_transport_error() const;
  [[nodiscard]] bool is_missing_topic() const;
  [[nodiscard]] bool is_fenced() const;
  /// The missing ACL, such as "Read on the topic". None unless this is an authorization error.
  [[nodiscard]] std::optional<std::string> find_missing_acl(Operation operation) const;
  /// What must be changed for the request to succeed. Empty unless the error is permanent.
  [[nodiscard]] std::string_view get_hint() const;
};

/// Propagates a KafkaError to the caller that retries it or converts it to a BrokerError.
class KafkaException : public std::runtime_error {
 public:
  KafkaException(rd_kafka_resp_err_t code, const std::string& detail) : std::runtime_error(detail), code_(code) {}
  [[nodiscard]] KafkaError get_error() const { return KafkaError{code_, what()}; }

 private:
  rd_kafka_resp_err_t code_;
};

}  // namespace layby::broker::kafka
