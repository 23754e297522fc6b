#include "broker/kafka/cluster.hpp"

#include <format>
#include <thread>
#include <utility>

#include "broker/access_requirements.hpp"
#include "core/backoff.hpp"
#include "core/text.hpp"

namespace layby::broker::kafka {
namespace {

// Under TLS 1.3 a client certificate is rejected after the handshake, which librdkafka reports as a receive error.
bool is_tls_error(const KafkaError& error) {
  return error.code == RD_KAFKA_RESP_ERR__SSL || error.detail.contains("SSL alert");
}

/// How specific `error` is about a failed login. The disconnects that accompany a rejection rank lowest.
int get_specificity(const KafkaError& error) {
  if (error.code == RD_KAFKA_RESP_ERR__AUTHENTICATION) return 2;
  if (!is_tls_error(error)) return 0;
  return error.detail.contains("certificate") ? 2 : 1;
}

std::string format_hint(Operation operation, const KafkaError& cause) {
  if (const auto acl = cause.find_missing_acl(operation)) {
    return std::format("this user lacks the ACL {}; layby doctor lists all that is missing", *acl);
  }
  if (is_tls_error(cause)) {
    return "check security.protocol, ssl.ca.location and the client's certificate";
  }
  if (cause.is_transport_error()) return "check the address, that the broker is running, and security.protocol";
  if (cause.is_fenced()) return "the role has a newer writer, or this writer's transaction timed out";
  return std::string{cause.get_hint().empty() ? "try again, and check the broker's log" : cause.get_hint()};
}

}  // namespace

Cluster::Cluster(const KafkaSettings& settings, LogSink log)
    : settings_(settings), address_(settings_.get("bootstrap.servers")), log_(std::move(log)) {}

void Cluster::log_debug(std::string_view facility, const char* line) const {
  log_.debug("librdkafka {}: {}", facility, settings_.redact(line));
}

void Cluster::record_connection_error(const KafkaError& error) {
  // It follows another error, which has the cause.
  if (error.code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
  {
    const core::Lock lock{mutex_};
    if (get_specificity(error) >= get_specificity(connection_error_)) connection_error_ = error;
    if (!next_warning_time_.has_expired()) return;
    next_warning_time_ = Deadline{std::chrono::seconds{30}};
  }
  log_.warning("connection error with Kafka at {}: {}", address_, settings_.redact(error.detail));
}

void Cluster::record_disconnect(const char* reason) {
  const core::Lock lock{mutex_};
  if (!connection_error_) connection_error_ = KafkaError{RD_KAFKA_RESP_ERR__TRANSPORT, reason};
}

void Cluster::record_success() {
  const core::Lock lock{mutex_};
  has_connected_ = true;
  connection_error_ = {};
}

void Cluster::check_login(const OperationContext& context) {
  core::Lock lock{mutex_};
  if (has_connected_ || connection_error_.code != RD_KAFKA_RESP_ERR__AUTHENTICATION) return;
  const KafkaError login_error = connection_error_;
  lock.unlock();
  throw_error(context, login_error);
}

void Cluster::retry(const OperationContext& context, const std::function<KafkaError(const Deadline&)>& attempt) {
  const Deadline deadline{get_call_timeout()};
  for (int failure_count = 0; const KafkaError error = attempt(deadline); ++failure_count) {
    const Duration delay = core::compute_backoff(Duration{2}, Duration{200}, failure_count);
    // An attempt with almost no time left would only report a timeout.
    if (!error.is_retriable() || Duration{deadline.get_remaining_ms()} <= 2 * delay) throw_error(context, error);
    std::this_thread::sleep_for(delay);
  }
  record_success();
}

KafkaError Cluster::get_root_cause(const KafkaError& error) {
  const core::Lock lock{mutex_};
  const bool prefers_connection_error =
      error.is_transport_error() || (error.is_retriable() && get_specificity(connection_error_) > 0);
  return prefers_connection_error && connection_error_ ? connection_error_ : error;
}

std::string Cluster::format_error(const OperationContext& context, const KafkaError& error) {
  const KafkaError cause = get_root_cause(error);
  const Duration throttle_time = throttle_tracker_.get_throttle_time();
  const std::string hint =
      cause.is_transport_error() && throttle_time > Duration{}
          ? std::format("a quota throttles this client's writes by {} ms; raise it", throttle_time.count())
          : format_hint(context.operation, cause);
  return core::escape_control_chars(std::format("cannot {} on Kafka at {}: {}; {}", context.description, address_,
                                                settings_.redact(cause.detail), hint));
}

void Cluster::throw_error(const OperationContext& context, const KafkaError& error) {
  const KafkaError cause = get_root_cause(error);
  const std::string message = format_error(context, cause);
  if (cause.is_fenced()) throw FencedError(message);
  if (cause.code == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE || cause.code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    throw OutOfRangeError(message);
  }
  if (cause.find_missing_acl(context.operation)) throw DeniedError(message);
  if (!cause.get_hint().empty()) throw RefusedError(message);
  throw BrokerError(message);
}

}  // namespace layby::broker::kafka
