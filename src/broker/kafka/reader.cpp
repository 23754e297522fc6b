#include "broker/kafka/reader.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <utility>

#include "broker/kafka/partition_queue.hpp"
#include "broker/validation.hpp"
#include "core/mutex.hpp"

namespace layby::broker::kafka {
namespace {

using namespace std::chrono_literals;

/// A consumer has one fetch in flight per broker, which omits partitions whose queues are full. A busy partition would
/// therefore wait for every long poll of the idle ones. So a reader has one consumer per mode, and cursors switch
/// modes.
enum class FetchMode {
  /// Long polls and short queues, for partitions that are read as fast as they are written.
  tail,
  /// Short polls and long queues, for partitions with a backlog.
  backlog,
};

/// A partition is not fetched while its queue is at a limit, so the queue can exceed the limit by one fetch.
struct PrefetchLimits {
  std::size_t records = 0;
  std::size_t kilobytes = 0;
  std::size_t fetch_kilobytes = 0;
};

/// Above 16 cursors the limits shrink in proportion, down to a minimum that maintains throughput.
PrefetchLimits get_prefetch_limits(const ReaderOptions& options, FetchMode mode) {
  constexpr int min_cursor_count = 16;
  const bool tail = mode == FetchMode::tail;
  // With a shorter queue in tail mode, every burst would switch to backlog mode and back.
  const auto scale = [&](std::size_t limit) {
    return limit * min_cursor_count / std::clamp(options.cursor_count, min_cursor_count, tail ? 64 : 256);
  };
  return {.records = scale(tail ? 1000 : 3000), .kilobytes = scale(tail ? 1024 : 2048), .fetch_kilobytes = scale(1024)};
}

ClientProfile make_consumer_profile(const ReaderOptions& options, FetchMode mode) {
  const bool tail = mode == FetchMode::tail;
  const Duration wait = std::clamp<Duration>(options.poll_timeout, 1ms, tail ? 5s : 10ms);
  const PrefetchLimits limits = get_prefetch_limits(options, mode);
  return {.type = RD_KAFKA_CONSUMER,
          .defaults = {{"queued.min.messages", std::to_string(limits.records)},
                       {"queued.max.messages.kbytes", std::to_string(limits.kilobytes)},
                       {"max.partition.fetch.bytes", std::to_string(limits.fetch_kilobytes * 1024)},
                       {"fetch.queue.backoff.ms", tail ? "10" : "1"},
                       {"fetch.max.bytes", "8388608"},
                       {"fetch.error.backoff.ms", "50"}},
          .overrides = {
              {"isolation.level", options.isolation == Isolation::committed ? "read_committed" : "read_uncommitted"},
              {"fetch.wait.max.ms", std::to_string(wait.count())},
              {"socket.timeout.ms", std::to_string(base_timeout.count())},
              {"auto.offset.reset", "error"},
              {"enable.partition.eof", "true"},
              {"enable.auto.commit", "false"},
              {"auto.commit.enable", "false"},
              {"enable.auto.offset.store", "false"}}};
}

class KafkaReader final : public Reader {
 public:
  KafkaReader(std::shared_ptr<Cluster> cluster, const ReaderOptions& options)
      : cluster_(std::move(cluster)), options_(options) {
    get_consumer(get_initial_mode());
  }

  std::unique_ptr<Cursor> open(const TopicPartition& partition, Offset from, std::function<void()> on_ready) override;

  std::shared_ptr<Client> get_consumer(FetchMode mode) {
    const core::Lock lock{mutex_};
    std::shared_ptr<Client>& client = consumers_[mode];
    if (!client) client = std::make_shared<Client>(cluster_, make_consumer_profile(options_, mode), Client::Hooks{});
    return client;
  }

  [[nodiscard]] Cluster& get_cluster() const { return *cluster_; }
  [[nodiscard]] const ReaderOptions& get_options() const { return options_; }
  [[nodiscard]] FetchMode get_initial_mode() const { return options_.eager ? FetchMode::backlog : FetchMode::tail; }

 private:
  std::shared_ptr<Cluster> cluster_;
  ReaderOptions options_;
  core::Mutex mutex_;
  std::map<FetchMode, std::shared_ptr<Client>> consumers_ LAYBY_GUARDED_BY(mutex_);
};

class KafkaCursor final : public Cursor {
 public:
  KafkaCursor(KafkaReader& reader, TopicPartition partition, Offset from, std::function<void()> on_ready)
      : reader_(reader), partition_(std::move(partition)), on_ready_(std::move(on_ready)), next_offset_(from) {
    if (from < 0) {
      error_ = KafkaError{RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE};
    } else {
      switch_mode(reader_.get_initial_mode());
    }
  }

  std::shared_ptr<const Batch> poll() override {
    while (!error_) {
      PartitionQueue::PollResult result = queue_->poll();
      next_offset_ = queue_->get_next_offset();
      error_ = std::move(result.error);
      if (!error_) update_mode(result);
      if (result.batch || (result.is_drained && !error_)) return std::move(result.batch);
    }
    reader_.get_cluster().throw_error({Operation::read, std::format("read {} [{}] from offset {}", partition_.topic,
                                                                    partition_.partition, next_offset_)},
                                      error_);
  }

 private:
  // Switches only when the queue is empty, so that nothing is fetched twice.
  void update_mode(const PartitionQueue::PollResult& result) {
    burst_record_count_ += result.batch ? result.batch->records.size() : 0;
    burst_bytes_ += result.bytes;
    if (!result.is_drained) return;
    const PrefetchLimits tail = get_prefetch_limits(reader_.get_options(), FetchMode::tail);
    const bool was_full = burst_record_count_ >= tail.records || burst_bytes_ >= tail.kilobytes * 1000;
    burst_record_count_ = burst_bytes_ = 0;
    const FetchMode target_mode = result.is_at_end ? FetchMode::tail : was_full ? FetchMode::backlog : mode_;
    try {
      if (target_mode != mode_) switch_mode(target_mode);
    } catch (const Error& error) {
      // Keeping the mode is only slower, whereas throwing would lose the polled batch.
      reader_.get_cluster().record_connection_error(KafkaError{RD_KAFKA_RESP_ERR__FAIL, error.what()});
    }
  }

  void switch_mode(FetchMode mode) {
    queue_ = std::make_unique<PartitionQueue>(reader_.get_consumer(mode), partition_, next_offset_, on_ready_);
    mode_ = mode;
  }

  KafkaReader& reader_;
  TopicPartition partition_;
  std::function<void()> on_ready_;
  Offset next_offset_;
  FetchMode mode_ = FetchMode::tail;
  std::unique_ptr<PartitionQueue> queue_;
  KafkaError error_;
  /// Polled since the queue was last empty.
  std::size_t burst_record_count_ = 0;
  std::size_t burst_bytes_ = 0;
};

std::unique_ptr<Cursor> KafkaReader::open(const TopicPartition& partition, Offset from,
                                          std::function<void()> on_ready) {
  check_topic_name(partition.topic);
  return std::make_unique<KafkaCursor>(*this, partition, from, std::move(on_ready));
}

}  // namespace

std::unique_ptr<Reader> make_reader(std::shared_ptr<Cluster> cluster, const ReaderOptions& options) {
  return std::make_unique<KafkaReader>(std::move(cluster), options);
}

}  // namespace layby::broker::kafka
