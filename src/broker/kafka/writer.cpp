#include "broker/kafka/writer.hpp"

#include <atomic>
#include <charconv>
#include <format>
#include <optional>
#include <utility>

#include <syslog.h>

#include "broker/kafka/producer.hpp"
#include "broker/validation.hpp"
#include "core/mutex.hpp"

namespace layby::broker::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::int16_t end_transaction_api = 26;

/// Parses "Acquired PID{Id:7,Epoch:2}". librdkafka has no getter, and its statistics need a periodic timer.
std::optional<Epoch> parse_acquired_epoch(std::string_view line) {
  const auto parse_number_after = [&](std::string_view label, auto& number) {
    const std::size_t position = line.rfind(label);
    return position != std::string_view::npos &&
           std::from_chars(line.data() + position + label.size(), line.data() + line.size(), number).ec == std::errc{};
  };
  Epoch epoch;
  if (!parse_number_after("Acquired PID{Id:", epoch.producer_id) ||
      !parse_number_after(",Epoch:", epoch.producer_epoch))
    return {};
  return epoch;
}

/// It never aborts a transaction, since an abort can bump the epoch, with which a deposed writer would fence its
/// successor. After a failure it destroys its producer, and the next epoch or the broker's timeout aborts the
/// transaction.
class TransactionalWriter final : public FailStopWriter {
 public:
  TransactionalWriter(std::shared_ptr<Cluster> cluster, std::string role, const AcquireEpochOptions& options)
      : cluster_(std::move(cluster)), role_(std::move(role)), timeout_(options.transaction_timeout) {
    const std::string debug = cluster_->get_settings().get("debug");
    producer_ = std::make_unique<Producer>(
        cluster_,
        KafkaSettings{{"transactional.id", role_},
                      // librdkafka's minimum is 1 s.
                      {"transaction.timeout.ms", std::to_string(std::max<Duration>(timeout_, 1s).count())},
                      {"debug", debug.empty() ? "eos" : debug + ",eos"}},
        Client::Hooks{.on_log =
                          [this](std::string_view facility, std::string_view line) {
                            if (facility == "GETPID") record_epoch(parse_acquired_epoch(line));
                          },
                      .on_unanswered =
                          [this](std::int16_t api) {
                            if (api == end_transaction_api) has_unanswered_commit_ = true;
                          }});
    init_transactions(options);
    if (debug.empty()) rd_kafka_set_log_level(producer_->get_client().get(), LOG_INFO);
  }

  [[nodiscard]] Epoch get_epoch() const override {
    const core::Lock lock{epoch_mutex_};
    return epoch_;
  }

  /// Sends `records` in a transaction that stays open, and destroys the producer. Throws BrokerError if one is not
  /// stored; the message omits the role, which differs between nodes.
  void send_uncommitted(std::span<const Record> records) {
    const std::unique_ptr<Producer> producer = std::move(producer_);
    rd_kafka_t* handle = producer->get_client().get();
    const Deadline deadline{timeout_};
    if (const KafkaError error = begin_transaction(handle))
      cluster_->throw_error({Operation::write, std::format("commit as {}", role_)}, error);
    const Producer::Result result = producer->send(records, [&] { return deadline; });
    if (!result.error) return;
    cluster_->throw_error({Operation::write, "write to " + result.topic},
                          result.error.get_hint().empty() ? get_root_cause(handle, result.error) : result.error);
  }

 private:
  void record_epoch(std::optional<Epoch> epoch) {
    const core::Lock lock{epoch_mutex_};
    epoch_ = epoch.value_or(epoch_);
  }

  void init_transactions(const AcquireEpochOptions& options) {
    // Calling again interrupts librdkafka's fixed 500 ms wait while a predecessor's transaction is being ended.
    // After a resignation that takes a millisecond or two, so the first calls are short.
    constexpr int short_call_count = 30;
    const OperationContext context{Operation::write, std::format("acquire the role {}", role_)};
    const Deadline deadline{options.timeout};
    for (int call_count = 0;; ++call_count) {
      if (options.stop.stop_requested()) throw BrokerError("stopped before acquiring the role");
      const ErrorObject error{
          rd_kafka_init_transactions(producer_->get_client().get(), call_count < short_call_count ? 1 : 10)};
      if (!error) break;
      if (rd_kafka_error_is_retriable(error.get()) == 0 || deadline.has_expired())
        cluster_->throw_error(context, KafkaError{error.get()});
      cluster_->check_login(context);
    }
    cluster_->record_success();
    if (get_epoch() == Epoch{}) {
      throw RefusedError(std::format("librdkafka {} did not report its epoch; use 2.14", rd_kafka_version_str()));
    }
  }

  std::vector<Offset> commit_transaction(std::span<const Record> records) override {
    std::unique_ptr<Producer> producer = std::move(producer_);
    rd_kafka_t* handle = producer->get_client().get();
    const Deadline deadline{timeout_};
    // EndTxn identifies the epoch but not the transaction. A delayed one commits whatever part of a later transaction
    // has been written, so only single-record transactions are atomic until a new epoch fences it.
    if (has_unanswered_commit_ && records.size() > 1) {
      throw BrokerError(
          std::format("EndTxn for transactional.id={} got no response; a new producer epoch is required", role_));
    }
    if (const KafkaError error = begin_transaction(handle))
      cluster_->throw_error({Operation::write, "commit as " + role_}, error);

    Producer::Result result = producer->send(records, [&] { return deadline; });
    if (result.error) {
      if (has_unanswered_commit_) throw_unknown_outcome(result.error);
      cluster_->throw_error({Operation::write, std::format("commit to {} as {}", result.topic, role_)},
                            get_root_cause(handle, result.error));
    }

    // From here on even a fencing error is inconclusive: it can be the response to a retry of a successful EndTxn.
    if (const ErrorObject error{rd_kafka_commit_transaction(handle, deadline.get_remaining_ms())}) {
      throw_unknown_outcome(KafkaError{error.get()});
    }
    producer_ = std::move(producer);
    return std::move(result.offsets);
  }

  [[noreturn]] void throw_unknown_outcome(const KafkaError& error) const {
    throw UnknownOutcomeError(
        cluster_->format_error({Operation::write, "determine the outcome of a commit as " + role_}, error));
  }

  /// A failed transaction purges its records, and reports the root cause only to the next call.
  static KafkaError get_root_cause(rd_kafka_t* handle, const KafkaError& delivery_error) {
    const KafkaError cause = begin_transaction(handle);
    return cause.is_fenced() || !cause.get_hint().empty() ? cause : delivery_error;
  }

  static KafkaError begin_transaction(rd_kafka_t* handle) {
    return KafkaError{ErrorObject{rd_kafka_begin_transaction(handle)}.get()};
  }

  std::shared_ptr<Cluster> cluster_;
  std::string role_;
  Duration timeout_;
  mutable core::Mutex epoch_mutex_;
  Epoch epoch_ LAYBY_GUARDED_BY(epoch_mutex_);
  std::atomic<bool> has_unanswered_commit_ = false;
  std::unique_ptr<Producer> producer_;
};

class KafkaDryRunWriter final : public DryRunWriter {
 public:
  KafkaDryRunWriter(std::shared_ptr<Cluster> cluster, std::string role)
      : cluster_(std::move(cluster)), role_(std::move(role)) {}

  std::optional<std::string> find_rejection_reason(std::span<const Record> records) override {
    if (!writer_) start_epoch();
    std::optional<std::string> reason;
    try {
      std::exchange(writer_, nullptr)->send_uncommitted(records);
    } catch (const RefusedError& error) {
      reason = error.what();
    }
    // This aborts the open transaction, which would block read_committed consumers until its timeout.
    start_epoch();
    return reason;
  }

 private:
  void start_epoch() {
    check_id("role", role_);
    writer_ = std::make_unique<TransactionalWriter>(cluster_, role_, AcquireEpochOptions{});
  }

  std::shared_ptr<Cluster> cluster_;
  std::string role_;
  std::unique_ptr<TransactionalWriter> writer_;
};

}  // namespace

std::unique_ptr<DryRunWriter> make_dry_run_writer(std::shared_ptr<Cluster> cluster, const std::string& role) {
  return std::make_unique<KafkaDryRunWriter>(std::move(cluster), role);
}

std::unique_ptr<FencedWriter> make_transactional_writer(std::shared_ptr<Cluster> cluster, const std::string& role,
                                                        const AcquireEpochOptions& options) {
  check_id("role", role);
  return std::make_unique<TransactionalWriter>(std::move(cluster), role, options);
}

}  // namespace layby::broker::kafka
