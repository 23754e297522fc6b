#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "core/logger.hpp"
#include "core/time.hpp"
#include "layby/ledger_publisher.hpp"

namespace layby::ledger::publisher {

inline constexpr std::size_t max_batch_size = 1'000;

/// Owns the OpsLink, and makes no request while ops is unavailable or a backoff is in progress. It does not throw. Any
/// thread may call `is_available` and `is_stalled`; the other methods are for the publisher thread.
class Sender {
 public:
  Sender(OpsLink link, const LedgerPublishing& options)
      : link_(std::move(link)), request_timeout_(options.patience), log_(options.log), available_(!link_.available) {}

  [[nodiscard]] bool is_available() const { return available_; }
  /// True if the link's current request has taken longer than `LedgerPublishing::patience`.
  [[nodiscard]] bool is_stalled() const { return clock_.now() > request_deadline_.load(); }

  /// Calls `OpsLink::available`. Returns true if ops has just become available.
  bool poll_availability();

  /// Returns, for each message, whether it was delivered.
  std::vector<bool> send(std::span<const OpsMessage> messages);
  /// Calls `OpsLink::list_parked`. The result is empty if the link has no such function, or if the call fails.
  std::vector<ParkedView> list_parked(const SubscriptionId& subscription, const std::stop_token& stop);

  [[nodiscard]] bool can_send() const { return available_ && !retry_at_; }
  /// The time left of the current backoff, which `end_backoff` ends.
  [[nodiscard]] std::optional<Duration> get_remaining_backoff() const;
  void end_backoff() { retry_at_.reset(); }
  /// The number of undelivered messages and retriable `list_parked` failures so far.
  [[nodiscard]] std::uint64_t failure_count() const { return failure_count_; }

 private:
  template <class Function>
  auto call_with_deadline(Function function);
  /// Bisects a refused `batch` to isolate the refused messages. Appends one result per message to `delivered`.
  void send_or_split(std::span<const OpsMessage> batch, std::vector<bool>& delivered);
  void begin_backoff(const std::string& reason);

  OpsLink link_;
  Duration request_timeout_;
  core::Logger log_;
  core::SteadyClock clock_;
  std::atomic<bool> available_;
  std::atomic<Time> request_deadline_ = Time::max();
  bool availability_known_ = false;
  int backoff_count_ = 0;
  std::optional<Time> retry_at_;
  Time last_progress_at_{};
  std::string last_rejection_;
  bool listing_refusal_logged_ = false;
  std::uint64_t failure_count_ = 0;
};

}  // namespace layby::ledger::publisher
