#pragma once

#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "layby/subscription.hpp"
#include "ledger/formats.hpp"
#include "ledger/topics.hpp"

/// Creates a subscription's topics and manifest, or validates the existing ones.
namespace layby::subscription {

/// Throws ConfigError for options that are out of range.
void validate_subscription(const Subscription& options);

/// The count's largest divisor up to 16, or the count itself if that divisor is 1.
int get_default_shard_count(int partitions);

/// Throws IntegrityError if a topic of the subscription is missing, was recreated, or is set to lose data.
ledger::Manifest open_subscription(broker::Backend& backend, const SubscriptionId& id, const Subscription& options);

/// None if the subscription has not been created.
std::optional<ledger::Manifest> read_manifest(broker::Backend& backend, const ledger::Topics& topics);

/// Throws ConfigError if the subscription has another coordination topic, or what `check_own_topics` throws.
void check_manifest(broker::Backend& backend, const SubscriptionId& id, const ledger::Manifest& manifest);

/// Throws IntegrityError if a topic of the subscription is missing or was recreated.
void check_own_topics(broker::Backend& backend, const SubscriptionId& id, const ledger::Manifest& manifest);

/// The group that the subscription was created with, whether or not `requested_group` is empty; for a new one,
/// `requested_group` or the default. Throws ConfigError if they differ.
std::string resolve_group(broker::Backend& backend, const SubscriptionId& id, const std::string& requested_group);

/// Throws ConfigError if the ledger has another group than `requested_group`.
void check_group(const SubscriptionId& id, const std::string& stored_group, const std::string& requested_group);

/// Throws ConfigError if `options.group` mirrors another subscription that is not retired.
void check_group_unowned(broker::Backend& backend, const SubscriptionId& id, const Subscription& options);

}  // namespace layby::subscription
