#pragma once

#include <stop_token>
#include <utility>

#include "ledger/publisher/entry_publisher.hpp"
#include "ledger/publisher/ledger_accessor.hpp"
#include "ledger/publisher/sender.hpp"

namespace layby::ledger::publisher {

/// Publishes layby's own ledger, which stamps its entries and stores resolutions and answers in an outbox until they
/// are delivered. It keeps no state.
class OutboxPublisher final : public EntryPublisher {
 public:
  OutboxPublisher(LedgerAccessor& ledger, Sender& sender, std::stop_token stop)
      : ledger_(ledger), sender_(sender), stop_(std::move(stop)) {}

  /// Ops compares the digest in each shard summary with its view, and reads the ledger if they differ.
  [[nodiscard]] bool is_audited_by_ops() const override { return true; }

  void publish_bodies(std::span<const MessageBody> bodies) override;
  void publish_changes(std::span<const EntryKey> keys) override;
  void publish_undelivered() override;
  void publish_scanned(std::span<const ParkedView> views) override;
  void end_scan(bool complete) override;

 private:
  /// Returns true if the outbox may hold more messages that can be delivered.
  bool publish_outbox_batch(ParkedOps& ledger);

  LedgerAccessor& ledger_;
  Sender& sender_;
  std::stop_token stop_;
};

}  // namespace layby::ledger::publisher
