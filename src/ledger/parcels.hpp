#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"
#include "layby/ledger.hpp"

/// Passes a payload to a shard's owner outside the command: the sender stores it in the subscription's parcels
/// topic, the command has its offsets, and the commit that applies the command deletes it.
namespace layby::ledger {

/// Stores `payloads` under unique names that start with `label`. Throws BrokerError.
std::vector<Parcel> store_payloads(broker::Backend& backend, const std::string& topic, std::string_view label,
                                   std::span<const std::string> payloads);

/// None if the payload has expired or fails its digest, or if stopped. Throws BrokerError if a retry may succeed.
std::optional<std::string> fetch_payload(broker::Reader& reader, const std::string& topic, const Parcel& parcel,
                                         const std::stop_token& stop);

/// The value of `Parcel::digest` for `payload`.
std::string compute_payload_digest(std::string_view payload);

}  // namespace layby::ledger
