#pragma once

#include <span>

#include "ledger/messages.hpp"
#include "ledger/publisher/entry_key.hpp"

namespace layby::ledger::publisher {

/// Publishes the entries, resolutions and answers of one kind of ledger. PublisherLoop decides when. Only the
/// publisher thread calls it, and no method throws.
class EntryPublisher {
 public:
  virtual ~EntryPublisher() = default;

  /// True if ops detects a missing or stale entry by itself, so that scans are needed only after a known failure.
  [[nodiscard]] virtual bool is_audited_by_ops() const = 0;
  /// Declares that the ledger holds the entries of `subscription`.
  virtual void add_subscription(const SubscriptionId& /*subscription*/) {}

  /// Publishes what a caller passed to `LedgerPublisher`.
  virtual void publish_bodies(std::span<const MessageBody> bodies) = 0;
  /// Reads each entry from the ledger and publishes its current state.
  virtual void publish_changes(std::span<const EntryKey> keys) = 0;
  /// Publishes the resolutions and answers that await delivery.
  virtual void publish_undelivered() = 0;

  virtual void begin_scan() {}
  /// Publishes the next entries of a scan, which the node owns and no action has reserved.
  virtual void publish_scanned(std::span<const ParkedView> views) = 0;
  /// `complete` is false if the scan was interrupted.
  virtual void end_scan(bool complete) = 0;
};

}  // namespace layby::ledger::publisher
