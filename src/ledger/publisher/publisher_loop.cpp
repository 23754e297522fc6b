#include "ledger/publisher/publisher_loop.hpp"

#include <algorithm>
#include <utility>

#include "ledger/publisher/external_ledger_publisher.hpp"
#include "ledger/publisher/outbox_publisher.hpp"

namespace layby::ledger::publisher {

PublisherLoop::PublisherLoop(ParkedOps& ledger, bool has_outbox, RequestQueue& queue,
                             const ReservationTable& reservations, Sender& sender, const LedgerPublishing& options,
                             std::stop_token stop)
    : ledger_(ledger, options.log),
      queue_(queue),
      reservations_(reservations),
      sender_(sender),
      options_(options),
      stop_(std::move(stop)),
      summaries_(ledger_, sender, options.interval) {
  if (has_outbox) {
    entries_ = std::make_unique<OutboxPublisher>(ledger_, sender, stop_);
  } else {
    entries_ = std::make_unique<ExternalLedgerPublisher>(ledger_, sender, reservations, options, stop_);
  }
}

void PublisherLoop::run() {
  while (!stop_.stop_requested()) {
    process_requests();
    const bool scan_due = running_ && (scan_requested_ || clock_.now() >= next_scan_at_);
    if (sender_.can_send() && (scan_due || !next_scan_requests_.empty())) {
      run_scan();
    } else {
      complete_requests(next_scan_requests_);
      queue_.wait_for_requests(get_idle_timeout(), stop_);
    }
  }
}

Duration PublisherLoop::get_idle_timeout() const {
  if (!running_) return std::chrono::hours{1};
  const Time deadline = sender_.can_send()
                            ? std::min({next_availability_poll_at_, next_scan_at_, summaries_.next_refresh_at()})
                            : next_availability_poll_at_;
  return std::min(deadline - clock_.now(), sender_.get_remaining_backoff().value_or(Duration::max()));
}

void PublisherLoop::process_requests() {
  RequestBatch batch = queue_.take_batch();
  running_ = batch.running;
  outbox_dirty_ |= batch.outbox_changed;
  scan_requested_ |= batch.scan_requested;
  changed_keys_.merge(batch.changed_keys);
  for (const SubscriptionId& subscription : batch.subscriptions) entries_->add_subscription(subscription);
  refresh_link(batch);
  if (!sender_.is_available() || changed_keys_.size() > options_.max_changes) {
    changed_keys_.clear();
    scan_requested_ = true;
  }

  const std::uint64_t initial_failure_count = get_failure_count();
  publish_changes();
  for (const auto& request : batch.requests) {
    // The result of a flush or a scan also covers the changes that were notified before it.
    dispatch_request({request, request->kind == Request::Kind::publish ? get_failure_count() : initial_failure_count});
  }
  if (outbox_dirty_ && sender_.can_send()) {
    entries_->publish_undelivered();
    summaries_.publish_changed();
    outbox_dirty_ = !sender_.can_send();
  }
  if (running_ && sender_.can_send() && clock_.now() >= summaries_.next_refresh_at()) summaries_.refresh_stale();
}

void PublisherLoop::refresh_link(const RequestBatch& batch) {
  const auto has_request = [&](Request::Kind kind) {
    return std::ranges::contains(batch.requests, kind, &Request::kind);
  };
  const bool has_flush_or_scan = has_request(Request::Kind::flush) || has_request(Request::Kind::scan);
  if (has_flush_or_scan || has_request(Request::Kind::publish) ||
      (running_ && sender_.get_remaining_backoff() <= Duration{})) {
    sender_.end_backoff();
  }
  if ((running_ && clock_.now() >= next_availability_poll_at_) || (has_flush_or_scan && !sender_.is_available())) {
    scan_requested_ |= sender_.poll_availability();
    next_availability_poll_at_ = clock_.now() + options_.availability;
  }
}

void PublisherLoop::publish_changes() {
  while (!changed_keys_.empty() && sender_.can_send() && !stop_.stop_requested()) {
    const auto end = std::ranges::next(changed_keys_.begin(), max_batch_size, changed_keys_.end());
    entries_->publish_changes(std::vector<EntryKey>(changed_keys_.begin(), end));
    if (sender_.can_send()) changed_keys_.erase(changed_keys_.begin(), end);
  }
}

void PublisherLoop::dispatch_request(const PendingRequest& pending) {
  switch (pending.request->kind) {
    case Request::Kind::publish:
      entries_->publish_bodies(pending.request->bodies);
      break;
    case Request::Kind::scan:
      scan_requested_ = true;
      [[fallthrough]];
    case Request::Kind::flush:
      if (scan_requested_) return next_scan_requests_.push_back(pending);
      if (scan_mode_ == ScanMode::immediate) return current_scan_requests_.push_back(pending);
      entries_->publish_undelivered();
      publish_heartbeat();
      break;
    case Request::Kind::stop:
      if (scan_mode_ != ScanMode::none) return current_scan_requests_.push_back(pending);
  }
  complete_request(pending);
}

void PublisherLoop::complete_request(const PendingRequest& pending) {
  queue_.complete(*pending.request, sender_.can_send() && get_failure_count() == pending.initial_failure_count);
}

void PublisherLoop::complete_requests(std::vector<PendingRequest>& requests) {
  for (const PendingRequest& pending : std::exchange(requests, {})) complete_request(pending);
}

void PublisherLoop::publish_heartbeat() {
  summaries_.publish_heartbeat();
  // After a failure, the summaries are sent again as soon as the backoff ends.
  outbox_dirty_ = !sender_.can_send();
}

void PublisherLoop::run_scan() {
  scan_mode_ = std::exchange(scan_requested_, false) ? ScanMode::immediate : ScanMode::periodic;
  current_scan_requests_ = std::exchange(next_scan_requests_, {});
  const std::uint64_t initial_failure_count = get_failure_count();
  const bool skip_entries = scan_mode_ == ScanMode::periodic && entries_->is_audited_by_ops() &&
                            initial_failure_count == repaired_failure_count_;
  entries_->begin_scan();
  const bool complete = sender_.can_send() && (skip_entries || scan_entries());
  entries_->end_scan(complete);
  if (complete) publish_heartbeat();
  if (complete && sender_.can_send()) {
    repaired_failure_count_ = initial_failure_count;
    next_scan_at_ = clock_.now() + options_.interval;
  } else {
    scan_requested_ |= scan_mode_ == ScanMode::immediate;
  }
  scan_mode_ = ScanMode::none;
  complete_requests(current_scan_requests_);
  if (!sender_.can_send()) complete_requests(next_scan_requests_);
}

bool PublisherLoop::scan_entries() {
  const bool rate_limited = scan_mode_ == ScanMode::periodic;
  // Small batches bound the time that a change waits behind a periodic scan.
  const std::size_t batch_size =
      rate_limited ? std::clamp<std::size_t>(options_.scan_rate / 20, 1, max_batch_size) : max_batch_size;
  const Time start = clock_.now();
  std::vector<ParkedView> batch;
  std::size_t visited_count = 0;
  bool interrupted = false;
  const auto visit = [&](const ParkedView& view) {
    ledger_.try_access([&](ParkedOps& ledger) {
      if (ledger.owns(view.subscription, view.ref) && !reservations_.is_reserved(view.subscription, view.ref))
        batch.push_back(view);
    });
    if (++visited_count % batch_size != 0) return true;
    entries_->publish_scanned(std::exchange(batch, {}));
    interrupted =
        !yield_to_requests(rate_limited ? start + Duration{visited_count * 1000 / options_.scan_rate} : start);
    return !interrupted;
  };
  ledger_.try_access([&](ParkedOps& ledger) { ledger.for_each(visit); });
  entries_->publish_scanned(batch);
  return !interrupted;
}

bool PublisherLoop::yield_to_requests(Time resume_at) {
  while (sender_.can_send() && !stop_.stop_requested()) {
    process_requests();
    if (clock_.now() >= summaries_.next_heartbeat_at()) publish_heartbeat();
    if (!sender_.can_send() || (scan_mode_ == ScanMode::periodic && scan_requested_)) return false;
    if (!running_) {
      const auto needs_scan = [](const PendingRequest& pending) {
        return pending.request->kind != Request::Kind::stop;
      };
      return !entries_->is_audited_by_ops() || std::ranges::any_of(current_scan_requests_, needs_scan);
    }
    if (clock_.now() >= resume_at) return true;
    queue_.wait_for_requests(resume_at - clock_.now(), stop_);
  }
  return false;
}

}  // namespace layby::ledger::publisher
