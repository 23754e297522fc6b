#include "ledger/publisher/outbox_publisher.hpp"

#include <vector>

namespace layby::ledger::publisher {

void OutboxPublisher::publish_bodies(std::span<const MessageBody> bodies) {
  std::vector<OpsMessage> messages;
  for (const MessageBody& body : bodies) messages.push_back(make_system_message(body));
  sender_.send(messages);
}

void OutboxPublisher::publish_changes(std::span<const EntryKey> keys) {
  std::vector<OpsMessage> messages;
  for (const auto& [subscription, ref] : keys) {
    ledger_.try_access([&](ParkedOps& ledger) {
      // The resolution of an entry that is gone is in the outbox.
      if (auto view = ledger.find(subscription, ref)) messages.push_back(make_system_message(std::move(*view)));
    });
  }
  sender_.send(messages);
}

void OutboxPublisher::publish_undelivered() {
  for (bool has_more = true; has_more && sender_.can_send() && !stop_.stop_requested();) {
    has_more = false;
    ledger_.try_access([&](ParkedOps& ledger) { has_more = publish_outbox_batch(ledger); });
  }
}

bool OutboxPublisher::publish_outbox_batch(ParkedOps& ledger) {
  std::vector<OutboxMessage> outbox = ledger.list_undelivered(max_batch_size);
  std::vector<OpsMessage> messages;
  messages.reserve(outbox.size());
  for (OutboxMessage& item : outbox) messages.push_back(std::move(item.message));
  const std::vector<bool> delivered = sender_.send(messages);
  std::vector<Parking> receipts;
  for (std::size_t i = 0; i < outbox.size(); ++i) {
    if (delivered[i]) receipts.push_back(std::move(outbox[i].receipt));
  }
  if (!receipts.empty()) ledger.mark_delivered(receipts);
  return !receipts.empty() && outbox.size() == max_batch_size;
}

void OutboxPublisher::publish_scanned(std::span<const ParkedView> views) {
  std::vector<OpsMessage> messages;
  for (const ParkedView& view : views) messages.push_back(make_system_message(view));
  sender_.send(messages);
}

void OutboxPublisher::end_scan(bool complete) {
  if (complete) publish_undelivered();
}

}  // namespace layby::ledger::publisher
