#include "broker/kafka/durability.hpp"

#include <algorithm>
#include <format>
#include <iterator>
#include <vector>

#include "broker/kafka/admin.hpp"
#include "core/join.hpp"
#include "core/number.hpp"

namespace layby::broker::kafka {
namespace {

constexpr const char* min_in_sync_property = "min.insync.replicas";
constexpr const char* unclean_election_property = "unclean.leader.election.enable";

int get_safe_min_in_sync(int replica_count) { return replica_count >= 3 ? 2 : 1; }

std::optional<int> find_min_in_sync(const TopicConfig& config) {
  const auto property = config.find(min_in_sync_property);
  return property == config.end() ? std::nullopt : core::parse_number<int>(property->second);
}

std::string format_config(const TopicConfig& config) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : config) assignments.push_back(std::format("{}={}", name, value));
  return core::join(assignments, " and ");
}

}  // namespace

TopicConfig get_durable_config(int replica_count) { return get_durable_config(replica_count, {}); }

TopicConfig get_durable_config(int replica_count, const TopicConfig& broker_config) {
  const int safe_count = get_safe_min_in_sync(replica_count);
  const int default_count = find_min_in_sync(broker_config).value_or(safe_count);
  const int min_in_sync = default_count <= replica_count ? std::max(default_count, safe_count) : safe_count;
  return {{min_in_sync_property, std::to_string(min_in_sync)}, {unclean_election_property, "false"}};
}

TopicConfig find_durability_corrections(const TopicConfig& config, int replica_count) {
  TopicConfig corrections;
  const int safe_count = get_safe_min_in_sync(replica_count);
  if (find_min_in_sync(config).value_or(safe_count) < safe_count) {
    corrections[min_in_sync_property] = std::to_string(safe_count);
  }
  const auto unclean_election = config.find(unclean_election_property);
  if (replica_count > 1 && unclean_election != config.end() && unclean_election->second == "true") {
    corrections[unclean_election_property] = "false";
  }
  return corrections;
}

int DurabilityEnforcer::record_replica_count(const std::string& topic, int replica_count) {
  const core::Lock lock{mutex_};
  int& min_count = min_replica_counts_.try_emplace(topic, replica_count).first->second;
  min_count = std::min(min_count, replica_count);
  return min_count;
}

std::optional<std::string> DurabilityEnforcer::ensure_durable(Admin& admin, const core::Logger& log,
                                                              const std::string& topic) {
  const int replica_count = admin.inspect_topic(topic).replica_count;
  if (replica_count == 0) return std::nullopt;
  const int min_replica_count = record_replica_count(topic, replica_count);
  if (replica_count == 1) {
    if (!is_unreplicated(replica_count, static_cast<int>(std::ssize(admin.list_brokers())))) return std::nullopt;
    return "replication factor 1 on a cluster of several brokers";
  }

  TopicConfig corrections;
  try {
    corrections = find_durability_corrections(admin.get_topic_config(topic), replica_count);
  } catch (const RefusedError&) {
    return "unverified settings, since DescribeConfigs is refused";
  }
  // During a reassignment, metadata lists both the old and the new replicas, so a higher count may be temporary.
  std::optional<std::string> defect;
  const int safe_count = get_safe_min_in_sync(replica_count);
  if (get_safe_min_in_sync(min_replica_count) < safe_count && corrections.erase(min_in_sync_property) > 0) {
    defect = std::format("{}={} required if the replication factor stays at {}", min_in_sync_property, safe_count,
                         replica_count);
  }
  if (corrections.empty()) return defect;
  try {
    admin.alter_config(topic, corrections);
  } catch (const RefusedError& error) {
    log.debug("{}", error.what());
    return std::format("{} required, and AlterConfigs is refused", format_config(corrections));
  }
  log.info("set {} on the topic {}, which could lose acknowledged writes", format_config(corrections), topic);
  return defect;
}

}  // namespace layby::broker::kafka
