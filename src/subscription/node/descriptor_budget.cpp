#include "subscription/node/descriptor_budget.hpp"

#include <cstdint>
#include <format>

#include "broker/inspector.hpp"
#include "core/descriptor_limit.hpp"

namespace layby::subscription {
namespace {

/// Readers, admin clients and the plain producer.
constexpr std::uint64_t clients_per_subscription = 6;
constexpr std::uint64_t other_descriptors = 32;

/// librdkafka has a pipe for each broker, for the coordinator and for itself, and sockets to the first two.
std::uint64_t count_descriptors_per_client(broker::Inspector& kafka) {
  const std::uint64_t broker_count = kafka.count_brokers();
  const std::uint64_t connected_count = kafka.get_setting("enable.sparse.connections") == "true" ? 1 : broker_count;
  return 2 * (broker_count + 2) + connected_count + 1;
}

}  // namespace

void reserve_descriptors(broker::Backend& backend, std::span<const SubscriptionContext> subscriptions) {
  // The embedded broker's shards share their descriptors.
  broker::Inspector* kafka = broker::find_inspector(backend);
  if (kafka == nullptr) return;

  std::uint64_t shard_count = 0;
  for (const SubscriptionContext& subscription : subscriptions) shard_count += subscription.manifest.shard_count;
  const std::uint64_t client_count = shard_count + clients_per_subscription * subscriptions.size();
  const std::uint64_t required_count = client_count * count_descriptors_per_client(*kafka) + other_descriptors;
  // The other half is for the application.
  if (required_count <= core::get_descriptor_limit() / 2) return;
  if (const std::uint64_t limit = core::raise_descriptor_limit(); limit < required_count) {
    throw ConfigError(std::format(
        "{} shards need at least {} file descriptors, and the hard limit (RLIMIT_NOFILE) is {}: raise it with "
        "ulimit -n, or LimitNOFILE in a systemd unit",
        shard_count, required_count, limit));
  }
}

}  // namespace layby::subscription
