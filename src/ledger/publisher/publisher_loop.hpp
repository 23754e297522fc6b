#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <stop_token>
#include <vector>

#include "core/time.hpp"
#include "ledger/publisher/entry_publisher.hpp"
#include "ledger/publisher/request_queue.hpp"
#include "ledger/publisher/summary_publisher.hpp"

namespace layby::ledger::publisher {

/// The body of the publisher thread: schedules requests, changes, scans and heartbeats. It owns the EntryPublisher and
/// the SummaryPublisher and has no lock. One thread sends everything, which keeps each entry's messages in order.
class PublisherLoop {
 public:
  /// `has_outbox` is the result of `ParkedOps::has_outbox`.
  PublisherLoop(ParkedOps& ledger, bool has_outbox, RequestQueue& queue, const ReservationTable& reservations,
                Sender& sender, const LedgerPublishing& options, std::stop_token stop);

  void run();

 private:
  enum class ScanMode { none, periodic, immediate };

  struct PendingRequest {
    std::shared_ptr<Request> request;
    /// The request succeeds if `get_failure_count` still returns this value at its completion.
    std::uint64_t initial_failure_count = 0;
  };

  [[nodiscard]] Duration get_idle_timeout() const;
  [[nodiscard]] std::uint64_t get_failure_count() const { return sender_.failure_count() + ledger_.failure_count(); }

  /// Processes everything in the queue, except that it only schedules scans.
  void process_requests();
  /// Ends the sender's backoff and polls the availability of ops, if that is due or `batch` requires it.
  void refresh_link(const RequestBatch& batch);
  void publish_changes();
  void dispatch_request(const PendingRequest& pending);
  void complete_request(const PendingRequest& pending);
  void complete_requests(std::vector<PendingRequest>& requests);
  void publish_heartbeat();

  void run_scan();
  /// Returns false if the scan was interrupted.
  bool scan_entries();
  /// Processes requests during a scan, until `resume_at`. Returns true if the scan should continue.
  bool yield_to_requests(Time resume_at);

  LedgerAccessor ledger_;
  RequestQueue& queue_;
  const ReservationTable& reservations_;
  Sender& sender_;
  const LedgerPublishing& options_;
  std::stop_token stop_;
  core::SteadyClock clock_;
  std::unique_ptr<EntryPublisher> entries_;
  SummaryPublisher summaries_;

  bool running_ = false;
  std::set<EntryKey> changed_keys_;
  bool outbox_dirty_ = false;
  bool scan_requested_ = false;
  ScanMode scan_mode_ = ScanMode::none;
  std::vector<PendingRequest> current_scan_requests_;
  std::vector<PendingRequest> next_scan_requests_;
  /// The failure count at the start of the last complete scan of the entries.
  std::uint64_t repaired_failure_count_ = 0;
  Time next_availability_poll_at_{};
  Time next_scan_at_{};
};

}  // namespace layby::ledger::publisher
