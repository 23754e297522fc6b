#include "subscription/source/confirming_reader.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>

#include "core/topic_id.hpp"
#include "subscription/node/context.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t backlog_record_count = 256;
constexpr Duration retry_interval = 50ms;
// Limits the rate of metadata requests while records keep arriving.
constexpr Duration min_request_interval = 2ms;

}  // namespace

ConfirmingReader::Cursor::Cursor(ConfirmingReader& reader, const broker::TopicPartition& partition, Offset from,
                                 const std::function<void()>& on_ready)
    : reader_(reader),
      cursor_(reader.reader_->open(partition, from, on_ready)),
      subscriber_(std::make_shared<Subscriber>(Subscriber{.partition = partition, .on_ready = on_ready})) {}

ConfirmingReader::Cursor::~Cursor() {
  const core::Lock lock{reader_.mutex_};
  subscriber_->on_ready = nullptr;
}

std::shared_ptr<const broker::Batch> ConfirmingReader::Cursor::take(const broker::TopicInfo& expected) {
  if (!withheld_) withheld_ = cursor_->poll();
  if (withheld_ && !withheld_->records.empty() && !reader_.check_batch(subscriber_, *withheld_, expected)) {
    return nullptr;
  }
  return std::exchange(withheld_, nullptr);
}

ConfirmingReader::ConfirmingReader(const SubscriptionContext& context, std::unique_ptr<broker::Reader> reader,
                                   core::AutoResetEvent& on_mismatch)
    : backend_(context.node.backend),
      clock_(context.node.clock),
      reader_(std::move(reader)),
      on_mismatch_(on_mismatch),
      thread_([this, &context](const std::stop_token& stop) {
        context.run_with_retry("confirm its partition counts", stop, [&] { process_requests(stop); });
      }),
      watermark_thread_([this, &context](const std::stop_token& stop) {
        context.run_with_retry("read its high watermarks", stop, [&] { process_watermark_requests(stop); });
      }) {}

bool ConfirmingReader::check_batch(const std::shared_ptr<Subscriber>& subscriber, const broker::Batch& batch,
                                   const broker::TopicInfo& expected) {
  const Offset end = batch.records.back().offset + 1;
  const core::Lock lock{mutex_};
  if (end <= subscriber->confirmed_end) return true;
  subscriber->expected = expected;
  if (std::exchange(subscriber->requested_end, end)) return false;
  requests_[subscriber->partition.topic].push_back(subscriber);
  wakeup_.notify();
  // More records probably follow a large batch, so the next confirmation should extend to the high watermark.
  const bool needs_watermark = batch.records.size() >= backlog_record_count && subscriber->high_watermark < end;
  if (needs_watermark && !std::exchange(subscriber->is_watermark_requested, true)) {
    watermark_requests_[subscriber->partition.topic].push_back(subscriber);
    watermark_wakeup_.notify();
  }
  return false;
}

void ConfirmingReader::process_requests(const std::stop_token& stop) {
  core::Lock lock{mutex_};
  const auto requests = std::exchange(requests_, {});
  lock.unlock();
  for (const auto& [topic, topic_requests] : requests) confirm_topic(topic, topic_requests);
  if (!requests.empty()) core::sleep_for(min_request_interval, stop);

  const bool timed_out = !wakeup_.wait_for(rejected_.empty() ? Duration{1h} : retry_interval, stop);
  if (rejected_.empty() || (!timed_out && clock_.now() - rejected_at_ < retry_interval)) return;
  lock.lock();
  for (const auto& subscriber : std::exchange(rejected_, {})) {
    if (subscriber->on_ready) subscriber->on_ready();
  }
}

void ConfirmingReader::confirm_topic(const std::string& topic, const Requests& requests) {
  std::vector<Offset> high_watermarks;
  high_watermarks.reserve(requests.size());
  core::Lock lock{mutex_};
  for (const auto& subscriber : requests) high_watermarks.push_back(subscriber->high_watermark);
  lock.unlock();

  std::optional<broker::TopicInfo> info;
  try {
    info = backend_.find_topic(topic);
  } catch (const BrokerError&) {
    // The requests are repeated, and the SourceMonitor logs the same error.
    info.reset();
  }

  lock.lock();
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto& subscriber = requests[index];
    if (!subscriber->on_ready) continue;
    const Offset end = *std::exchange(subscriber->requested_end, std::nullopt);
    // A lower count comes from a broker with stale metadata.
    if (info && core::is_same_topic(subscriber->expected.id, info->id) &&
        info->partition_count <= subscriber->expected.partition_count) {
      subscriber->confirmed_end = std::max(end, high_watermarks[index]);
      subscriber->on_ready();
      continue;
    }
    if (rejected_.empty()) rejected_at_ = clock_.now();
    rejected_.push_back(subscriber);
    on_mismatch_.notify();
  }
}

void ConfirmingReader::process_watermark_requests(const std::stop_token& stop) {
  core::Lock lock{mutex_};
  const auto requests = std::exchange(watermark_requests_, {});
  lock.unlock();
  for (const auto& [topic, topic_requests] : requests) {
    if (!stop.stop_requested()) fetch_watermarks(topic, topic_requests);
  }
  watermark_wakeup_.wait_for(1h, stop);
}

void ConfirmingReader::fetch_watermarks(const std::string& topic, const Requests& requests) {
  std::vector<Partition> partitions;
  for (const auto& subscriber : requests) {
    const Partition partition = subscriber->partition.partition;
    if (std::ranges::count(partitions, partition) == 0) partitions.push_back(partition);
  }
  broker::PartitionBounds bounds;
  try {
    bounds = backend_.get_partition_bounds(topic, partitions, broker::Isolation::uncommitted);
  } catch (const BrokerError&) {
    // Without a high watermark, each batch gets its own confirmation.
    bounds.clear();
  }

  const core::Lock lock{mutex_};
  for (const auto& subscriber : requests) {
    subscriber->high_watermark = bounds[subscriber->partition.partition].end;
    subscriber->is_watermark_requested = false;
  }
}

}  // namespace layby::subscription
