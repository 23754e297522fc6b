#include "subscription/outputs/output_dry_runner.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

#include "broker/validation.hpp"
#include "subscription/outputs/output_topic.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

constexpr Duration min_period = 10s;
/// A topic's period is reset once it has been over for this long.
constexpr Duration period_expiry = 1h;
constexpr int period_growth = 4;
constexpr std::size_t max_batch_bytes = 1 << 20;
constexpr int max_attempts = 3;

/// Returns none if the broker does not decide, which leaves the decision to the commit.
std::optional<std::string> find_rejection_reason(broker::DryRunWriter& writer, const std::vector<Record>& records,
                                                 const std::stop_token& stop) {
  for (int attempt = 0; attempt < max_attempts && !stop.stop_requested(); ++attempt) {
    try {
      return writer.find_rejection_reason(records);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next attempt has a new epoch
    }
  }
  return std::nullopt;
}

}  // namespace

void OutputDryRunner::add_suspect_topics(const std::set<std::string>& topics, const std::string& role) {
  const core::Lock lock{mutex_};
  if (stopped_) return;
  const auto now = Steady::now();
  for (const std::string& topic : topics) {
    Suspicion& suspicion = suspect_topics_[topic];
    const auto period_end = suspicion.last_refusal + suspicion.period;
    if (suspicion.period < min_period || now > period_end + period_expiry) {
      suspicion.period = min_period;
    } else if (now > period_end) {
      // The period was shorter than the refused call, or than the interval between refused outputs.
      suspicion.period *= period_growth;
    }
    suspicion.last_refusal = now;
  }
  if (!thread_.joinable()) {
    thread_ = std::jthread{[this, role](const std::stop_token& stop) { process_queue(role, stop); }};
  }
}

bool OutputDryRunner::needs_dry_run(const Verdict& verdict) const {
  const core::Lock lock{mutex_};
  return std::ranges::any_of(verdict.emitted,
                             [this](const Record& record) LAYBY_REQUIRES(mutex_) { return is_suspect_locked(record); });
}

bool OutputDryRunner::is_suspect_locked(const Record& record) const {
  const auto topic = suspect_topics_.find(record.topic);
  return topic != suspect_topics_.end() && Steady::now() <= topic->second.last_refusal + topic->second.period;
}

void OutputDryRunner::submit_verdict(Verdict verdict, Completion complete) {
  const core::Lock lock{mutex_};
  if (stopped_) return;
  PendingVerdict& pending = queue_.emplace_back(PendingVerdict{std::move(verdict), std::move(complete)});
  std::ranges::copy_if(pending.verdict.emitted, std::back_inserter(pending.records),
                       [this](const Record& record) LAYBY_REQUIRES(mutex_) { return is_suspect_locked(record); });
  queue_changed_.notify_one();
}

void OutputDryRunner::stop() {
  {
    const core::Lock lock{mutex_};
    stopped_ = true;
  }
  thread_ = {};
}

void OutputDryRunner::process_queue(const std::string& role, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    // The writer keeps its connections only while dry runs follow each other.
    const auto writer = backend_.create_dry_run_writer(role);
    for (auto batch = take_batch(stop); !batch.empty(); batch = take_batch(stop)) bisect_batch(*writer, batch, stop);
  }
}

std::vector<OutputDryRunner::PendingVerdict> OutputDryRunner::take_batch(const std::stop_token& stop) {
  core::Lock lock{mutex_};
  queue_changed_.wait_for(lock, stop, min_period, [this]() LAYBY_REQUIRES(mutex_) { return !queue_.empty(); });
  std::vector<PendingVerdict> batch;
  for (std::size_t bytes = 0; !queue_.empty() && bytes < max_batch_bytes; queue_.pop_front()) {
    for (const Record& record : queue_.front().records) bytes += broker::get_record_bytes(record);
    batch.push_back(std::move(queue_.front()));
  }
  return batch;
}

void OutputDryRunner::bisect_batch(broker::DryRunWriter& writer, std::span<PendingVerdict> batch,
                                   const std::stop_token& stop) {
  std::vector<Record> records;
  for (const PendingVerdict& pending : batch) std::ranges::copy(pending.records, std::back_inserter(records));
  if (const auto reason = find_rejection_reason(writer, records, stop)) {
    if (batch.size() > 1) {
      bisect_batch(writer, batch.first(batch.size() / 2), stop);
      bisect_batch(writer, batch.subspan(batch.size() / 2), stop);
      return;
    }
    record_refusal(records);
    batch.front().verdict = reject_output(*reason);
  }
  for (PendingVerdict& pending : batch) pending.complete(std::move(pending.verdict));
}

void OutputDryRunner::record_refusal(std::span<const Record> records) {
  const core::Lock lock{mutex_};
  for (const Record& record : records) suspect_topics_[record.topic].last_refusal = Steady::now();
}

}  // namespace layby::subscription
