#include "subscription/node/node_ledger.hpp"

#include <algorithm>

#include "ledger/messages.hpp"

namespace layby::subscription {
namespace {

// The shard's lock is held only to copy a page of encoded entries.
bool visit_shard(NodeSubscription& subscription, Partition id, const std::function<bool(const ParkedView&)>& visit) {
  constexpr std::size_t page_size = 64;
  std::vector<std::pair<Parking, std::string>> page;
  for (std::uint64_t from = 0;; from = page.back().first.number + 1) {
    page.clear();
    subscription.get_dispatcher().read_shard(id, [&](const Shard& shard) {
      const auto& entries = shard.get_committed_state().entries();
      for (auto entry = entries.lower_bound(ledger::SequenceNumber{from});
           entry != entries.end() && page.size() < page_size; ++entry) {
        page.emplace_back(shard.get_parking(entry->first), entry->second);
      }
    });
    if (page.empty()) return true;
    for (const auto& [parking, bytes] : page) {
      if (!visit(ledger::to_view(ledger::decode_entry(bytes), subscription.get_id(), parking))) return false;
    }
  }
}

}  // namespace

NodeSubscription* NodeLedger::find_subscription(const SubscriptionId& id) {
  const auto match = std::ranges::find(subscriptions_, id, &NodeSubscription::get_id);
  return match == subscriptions_.end() ? nullptr : &*match;
}

bool NodeLedger::visit_owning_shard(const SubscriptionId& subscription, const AggregateRef& ref,
                                    const std::function<void(const Shard&)>& visit) {
  NodeSubscription* match = find_subscription(subscription);
  bool owned = false;
  if (match == nullptr || !ref.parking) return owned;
  match->get_dispatcher().read_shard(ref.parking->shard, [&](const Shard& shard) {
    owned = shard.get_committed_state().manifest()->uuid == ref.parking->ledger;
    if (owned) visit(shard);
  });
  return owned;
}

void NodeLedger::for_each(const std::function<bool(const ParkedView&)>& visit) {
  for (NodeSubscription& subscription : subscriptions_) {
    for (const Partition id : subscription.get_dispatcher().get_shard_ids()) {
      if (!visit_shard(subscription, id, visit)) return;
    }
  }
}

std::optional<ParkedView> NodeLedger::find(const SubscriptionId& subscription, const AggregateRef& ref) {
  std::optional<ledger::Entry> entry;
  visit_owning_shard(subscription, ref, [&](const Shard& shard) {
    entry = shard.get_committed_state().find_entry(ledger::SequenceNumber{ref.parking->number});
  });
  if (!entry) return std::nullopt;
  return ledger::to_view(*entry, subscription, *ref.parking);
}

bool NodeLedger::owns(const SubscriptionId& subscription, const AggregateRef& ref) {
  return visit_owning_shard(subscription, ref, [](const Shard&) {});
}

Answer NodeLedger::act(const Action& action) {
  const NodeSubscription* match = find_subscription(action.subscription);
  const Duration call_timeout = match != nullptr ? match->get_options().timeout : Subscription{}.timeout;
  // Long enough for a failover, an open call, and the retry.
  return action_sender_.send_action(action, 2 * (lease_ + call_timeout) + std::chrono::seconds{30});
}

std::vector<OutboxMessage> NodeLedger::list_undelivered(std::size_t limit) {
  std::vector<std::pair<Parking, std::string>> encoded;
  for (NodeSubscription& subscription : subscriptions_) {
    for (const Partition id : subscription.get_dispatcher().get_shard_ids()) {
      subscription.get_dispatcher().read_shard(id, [&](const Shard& shard) {
        for (auto& [number, bytes] : shard.get_outbox().list_undelivered(limit - encoded.size())) {
          encoded.emplace_back(shard.get_parking(number), std::move(bytes));
        }
      });
    }
  }
  std::vector<OutboxMessage> messages;
  messages.reserve(encoded.size());
  for (auto& [receipt, bytes] : encoded) messages.push_back({std::move(receipt), ledger::decode_message(bytes)});
  return messages;
}

void NodeLedger::mark_delivered(std::span<const Parking> receipts) {
  for (NodeSubscription& subscription : subscriptions_) {
    for (const Partition id : subscription.get_dispatcher().get_shard_ids()) {
      subscription.get_dispatcher().update_shard(id, [&](Shard& shard) {
        for (const Parking& receipt : receipts) {
          if (receipt.shard == id && receipt.ledger == shard.get_committed_state().manifest()->uuid) {
            shard.mark_delivered(ledger::SequenceNumber{receipt.number});
          }
        }
      });
    }
  }
}

std::vector<ShardSummary> NodeLedger::summaries() {
  std::vector<ShardSummary> summaries;
  for (const NodeSubscription& subscription : subscriptions_)
    summaries.append_range(subscription.get_owned_summaries());
  return summaries;
}

}  // namespace layby::subscription
