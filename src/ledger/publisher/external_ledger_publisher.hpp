#pragma once

#include <set>
#include <stop_token>
#include <utility>
#include <vector>

#include "ledger/publisher/entry_publisher.hpp"
#include "ledger/publisher/ledger_accessor.hpp"
#include "ledger/publisher/published_entry_cache.hpp"
#include "ledger/publisher/reservation_table.hpp"
#include "ledger/publisher/retry_buffer.hpp"
#include "ledger/publisher/sender.hpp"

namespace layby::ledger::publisher {

/// Publishes a ledger that is stored outside layby and has no outbox. It infers a resolution when a published entry is
/// no longer in the ledger: from its cache for what it published itself, and from `OpsLink::list_parked` for what an
/// earlier process or another node published.
class ExternalLedgerPublisher final : public EntryPublisher {
 public:
  ExternalLedgerPublisher(LedgerAccessor& ledger, Sender& sender, const ReservationTable& reservations,
                          const LedgerPublishing& options, std::stop_token stop)
      : ledger_(ledger), sender_(sender), reservations_(reservations), options_(options), stop_(std::move(stop)) {}

  [[nodiscard]] bool is_audited_by_ops() const override { return false; }
  void add_subscription(const SubscriptionId& subscription) override { subscriptions_.insert(subscription); }

  void publish_bodies(std::span<const MessageBody> bodies) override;
  void publish_changes(std::span<const EntryKey> keys) override;
  void publish_undelivered() override { publish_messages(retry_buffer_.take_messages()); }
  void begin_scan() override;
  void publish_scanned(std::span<const ParkedView> views) override;
  void end_scan(bool complete) override;

 private:
  OpsMessage make_entry_message(const ParkedView& view);
  /// Appends a resolution to `messages` if `key` is cached and has left the ledger.
  void resolve_if_removed(ParkedOps& ledger, const EntryKey& key, std::vector<OpsMessage>& messages);
  /// Resolves the parkings that ops still has, that are not cached, and that have left the ledger.
  void resolve_orphans();
  bool is_orphan(ParkedOps& ledger, const ParkedView& published) const;
  /// True if a missing entry is evidence of a resolution. Call it after `ParkedOps::find`, so that it detects an action
  /// or a handover that began before that.
  bool may_resolve(ParkedOps& ledger, const EntryKey& key) const;
  void publish_messages(std::vector<OpsMessage> messages);

  LedgerAccessor& ledger_;
  Sender& sender_;
  const ReservationTable& reservations_;
  const LedgerPublishing& options_;
  std::stop_token stop_;
  core::Logger log_{options_.log};
  PublishedEntryCache cache_;
  RetryBuffer retry_buffer_{options_.max_resolutions};
  /// Only these are reconciled: `ParkedOps::owns` need not recognize another service's subscription.
  std::set<SubscriptionId> subscriptions_;
};

}  // namespace layby::ledger::publisher
