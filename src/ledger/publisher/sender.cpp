#include "ledger/publisher/sender.hpp"

#include <algorithm>

#include <boost/scope/scope_exit.hpp>

#include "core/backoff.hpp"
#include "layby/error.hpp"

namespace layby::ledger::publisher {

template <class Function>
auto Sender::call_with_deadline(Function function) {
  request_deadline_ = clock_.now() + request_timeout_;
  const boost::scope::scope_exit clear_deadline{[this] { request_deadline_ = Time::max(); }};
  return function();
}

bool Sender::poll_availability() {
  if (!link_.available) return false;
  bool available = false;
  std::string reason = "it is not running yet";
  try {
    available = call_with_deadline(std::ref(link_.available));
  } catch (const std::exception& error) {
    reason = error.what();
  }
  const bool changed = !std::exchange(availability_known_, true) || available != available_;
  if (changed && available) log_.info("ops is available: publishing the ledger");
  if (changed && !available) {
    log_.warning("ops is not available ({}); a running node publishes its parked keys once it is", reason);
  }
  available_ = available;
  return changed && available;
}

std::vector<bool> Sender::send(std::span<const OpsMessage> messages) {
  std::vector<bool> delivered;
  last_progress_at_ = clock_.now();
  while (delivered.size() < messages.size()) {
    const auto remaining = messages.subspan(delivered.size());
    send_or_split(remaining.first(std::min(remaining.size(), max_batch_size)), delivered);
  }
  const auto undelivered_count = std::ranges::count(delivered, false);
  failure_count_ += undelivered_count;
  if (undelivered_count > 0 && can_send()) {
    log_.warning("{} messages to ops were rejected; the next scan retries them: {}", undelivered_count,
                 last_rejection_);
  }
  return delivered;
}

void Sender::send_or_split(std::span<const OpsMessage> batch, std::vector<bool>& delivered) {
  const auto record_result = [&](bool result) { delivered.insert(delivered.end(), batch.size(), result); };
  if (!can_send()) return record_result(false);
  try {
    call_with_deadline([&] { link_.send(batch); });
    if (std::exchange(backoff_count_, 0) > 0) log_.info("publishing to ops works again");
    last_progress_at_ = clock_.now();
    return record_result(true);
  } catch (const RefusedError& error) {
    last_rejection_ = error.what();
  } catch (const BrokerError& error) {
    begin_backoff(error.what());
  } catch (const std::exception& error) {
    last_rejection_ = error.what();
  }
  // If no message has been delivered for a whole timeout, the cause is the link and not one message.
  if (can_send() && clock_.now() - last_progress_at_ > request_timeout_) begin_backoff(last_rejection_);
  if (batch.size() == 1) return record_result(false);
  send_or_split(batch.first(batch.size() / 2), delivered);
  send_or_split(batch.subspan(batch.size() / 2), delivered);
}

std::vector<ParkedView> Sender::list_parked(const SubscriptionId& subscription, const std::stop_token& stop) {
  if (!link_.list_parked || !can_send()) return {};
  try {
    return call_with_deadline([&] { return link_.list_parked(subscription, stop); });
  } catch (const RefusedError& error) {
    if (!std::exchange(listing_refusal_logged_, true)) {
      log_.warning("{}: entries that are resolved while no publisher runs will stay parked in ops: {}",
                   subscription.text(), error.what());
    }
  } catch (const std::exception& error) {
    ++failure_count_;
    log_.warning("{}: cannot list the published entries; the next scan retries: {}", subscription.text(), error.what());
  }
  return {};
}

void Sender::begin_backoff(const std::string& reason) {
  if (backoff_count_ == 0) log_.warning("cannot publish to ops; retrying with backoff: {}", reason);
  retry_at_ = clock_.now() + core::compute_backoff(Duration{100}, std::chrono::seconds{5}, backoff_count_++);
}

std::optional<Duration> Sender::get_remaining_backoff() const {
  if (!retry_at_) return std::nullopt;
  return *retry_at_ - clock_.now();
}

}  // namespace layby::ledger::publisher
