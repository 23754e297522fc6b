#include "ledger/publisher/external_ledger_publisher.hpp"

#include <variant>

namespace layby::ledger::publisher {

OpsMessage ExternalLedgerPublisher::make_entry_message(const ParkedView& view) {
  add_subscription(view.subscription);
  return cache_.record_entry(view, options_.clock->now());
}

void ExternalLedgerPublisher::publish_bodies(std::span<const MessageBody> bodies) {
  std::vector<OpsMessage> messages;
  for (const MessageBody& body : bodies) {
    if (const auto* view = std::get_if<ParkedView>(&body)) {
      if (sender_.is_available()) messages.push_back(make_entry_message(*view));
    } else if (const auto* resolution = std::get_if<Resolution>(&body)) {
      add_subscription(resolution->subscription);
      messages.push_back(cache_.record_resolution(*resolution));
    } else {
      messages.push_back(make_system_message(body));
    }
  }
  publish_messages(std::move(messages));
}

void ExternalLedgerPublisher::publish_changes(std::span<const EntryKey> keys) {
  std::vector<OpsMessage> messages;
  for (const EntryKey& key : keys) {
    add_subscription(key.first);
    ledger_.try_access([&](ParkedOps& ledger) {
      if (const auto view = ledger.find(key.first, key.second)) {
        messages.push_back(make_entry_message(*view));
      } else {
        resolve_if_removed(ledger, key, messages);
      }
    });
  }
  publish_messages(std::move(messages));
}

void ExternalLedgerPublisher::begin_scan() {
  publish_undelivered();
  cache_.begin_scan();
}

void ExternalLedgerPublisher::publish_scanned(std::span<const ParkedView> views) {
  std::vector<OpsMessage> messages;
  for (const ParkedView& view : views) {
    if (!cache_.was_recorded_during_scan({view.subscription, view.ref})) messages.push_back(make_entry_message(view));
  }
  publish_messages(std::move(messages));
}

void ExternalLedgerPublisher::end_scan(bool complete) {
  const std::vector<EntryKey> unvisited = cache_.end_scan();
  if (!complete) return;
  std::vector<OpsMessage> messages;
  for (const EntryKey& key : unvisited) {
    ledger_.try_access([&](ParkedOps& ledger) { resolve_if_removed(ledger, key, messages); });
  }
  publish_messages(std::move(messages));
  resolve_orphans();
}

void ExternalLedgerPublisher::resolve_if_removed(ParkedOps& ledger, const EntryKey& key,
                                                 std::vector<OpsMessage>& messages) {
  if (cache_.find(key) == nullptr) return;
  const auto& [subscription, ref] = key;
  if (!ledger.owns(subscription, ref)) return cache_.erase(key);
  if (ledger.find(subscription, ref) || !may_resolve(ledger, key)) return;
  messages.push_back(
      cache_.record_resolution({.subscription = subscription, .ref = ref, .resolved_at = options_.clock->now()}));
}

void ExternalLedgerPublisher::resolve_orphans() {
  ledger_.try_access([this](ParkedOps& ledger) {
    for (const ShardSummary& summary : ledger.summaries()) add_subscription(summary.subscription);
  });
  for (const SubscriptionId& subscription : subscriptions_) {
    std::vector<OpsMessage> messages;
    for (const ParkedView& published : sender_.list_parked(subscription, stop_)) {
      ledger_.try_access([&](ParkedOps& ledger) {
        if (!is_orphan(ledger, published)) return;
        messages.push_back(make_system_message(
            Resolution{subscription, published.ref, Outcome::unknown, published.failed_at, options_.clock->now()}));
      });
    }
    // These bypass the retry buffer: an undelivered one is listed again by the next scan.
    sender_.send(messages);
  }
}

bool ExternalLedgerPublisher::is_orphan(ParkedOps& ledger, const ParkedView& published) const {
  const EntryKey key{published.subscription, published.ref};
  const ParkedView* cached = cache_.find(key);
  if ((cached != nullptr && cached->failed_at == published.failed_at) || retry_buffer_.has_resolution(key))
    return false;
  if (!ledger.owns(published.subscription, published.ref)) return false;
  const auto current = ledger.find(published.subscription, published.ref);
  return (!current || current->failed_at != published.failed_at) && may_resolve(ledger, key);
}

bool ExternalLedgerPublisher::may_resolve(ParkedOps& ledger, const EntryKey& key) const {
  return !reservations_.is_reserved(key.first, key.second) && ledger.owns(key.first, key.second);
}

void ExternalLedgerPublisher::publish_messages(std::vector<OpsMessage> messages) {
  const std::vector<bool> delivered = sender_.send(messages);
  std::size_t dropped_count = 0;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (!retry_buffer_.record_result(std::move(messages[i]), delivered[i])) ++dropped_count;
  }
  if (dropped_count > 0) {
    log_.warning(
        "dropped {} undelivered resolutions or answers: max_resolutions={} is reached, so ops will not get their "
        "outcomes",
        dropped_count, options_.max_resolutions);
  }
}

}  // namespace layby::ledger::publisher
