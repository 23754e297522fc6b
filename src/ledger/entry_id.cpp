#include "ledger/entry_id.hpp"

#include "core/ids.hpp"
#include "core/text.hpp"
#include "ledger/fields.hpp"
#include "ledger/packing.hpp"

namespace layby {

// A parking identifies the entry by itself.
std::string parked_id(const SubscriptionId& subscription, const AggregateRef& ref) {
  return ledger::get_legacy_id(subscription, ref.parking ? AggregateRef{ref.topic, std::nullopt, ref.parking} : ref);
}

namespace ledger {

std::string get_legacy_id(const SubscriptionId& subscription, const AggregateRef& ref) {
  return core::to_hex(
      core::compute_sha256(pack(subscription, ref.topic, ref.key, ref.parking).substr(1)).substr(0, 10));
}

std::optional<std::string> get_id_alias(std::string_view id, const SubscriptionId& subscription,
                                        const AggregateRef& ref) {
  if (!ref.parking) return std::nullopt;
  if (std::string current = parked_id(subscription, ref); current != id) return current;
  return ref.key ? std::optional{get_legacy_id(subscription, ref)} : std::nullopt;
}

}  // namespace ledger
}  // namespace layby
