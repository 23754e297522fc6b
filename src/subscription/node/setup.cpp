#include "subscription/node/setup.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <future>
#include <iterator>
#include <set>
#include <thread>

#include "broker/scan.hpp"
#include "core/ids.hpp"
#include "core/text.hpp"
#include "core/topic_id.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/messages.hpp"
#include "ledger/record_decoder.hpp"
#include "ledger/shard_map.hpp"
#include "ledger/topics.hpp"
#include "subscription/group/group_owner_check.hpp"
#include "subscription/node/start_positions.hpp"

namespace layby::subscription {
namespace {

using broker::Backend;
using broker::Isolation;
using ledger::KnownTopic;

constexpr int max_shards = 1024;
constexpr int max_concurrency = 10'000;

void check_option_range(std::string_view name, int value, int min_value, std::optional<int> max_value = {}) {
  if (value >= min_value && value <= max_value.value_or(value)) return;
  throw ConfigError(max_value ? std::format("{}={} is out of range [{}, {}]", name, value, min_value, *max_value)
                              : std::format("{}={} must be at least {}", name, value, min_value));
}

// Nothing is written to these topics before the manifest is.
std::optional<std::string> find_used_topic(Backend& backend, const ledger::Topics& topics) {
  for (const std::string& name : {topics.held(), topics.archive(), topics.nodes()}) {
    const int partitions = backend.find_topic(name).value_or(broker::TopicInfo{}).partition_count;
    const auto bounds =
        backend.get_partition_bounds(name, broker::make_partition_numbers(partitions), Isolation::uncommitted);
    if (std::ranges::any_of(bounds, [](const auto& partition) { return partition.second.end > 0; })) return name;
  }
  return std::nullopt;
}

void check_settings(Backend& backend, const broker::TopicSpec& spec) {
  if (!spec.compacted || spec.retention) return;
  if (const auto settings = backend.get_topic_settings(spec.name); settings.expires) {
    throw IntegrityError(
        std::format("the topic {} is set to delete old records, which would lose parked ones: set its "
                    "cleanup.policy to compact alone",
                    spec.name));
  }
}

KnownTopic create_own_topic(Backend& backend, const broker::TopicSpec& spec) {
  if (!backend.create_topic(spec)) check_settings(backend, spec);
  KnownTopic topic = describe_existing_topic(backend, spec.name);
  if (topic.partition_count != spec.partition_count) {
    throw IntegrityError(
        std::format("the topic {} has {} partitions and needs {}: recreate it with that partition count", spec.name,
                    topic.partition_count, spec.partition_count));
  }
  return topic;
}

// The ledger is first, since a restart after a crash takes the shard count from it.
std::vector<KnownTopic> create_own_topics(Backend& backend, std::span<const broker::TopicSpec> specs) {
  std::vector<KnownTopic> topics{create_own_topic(backend, specs.front())};
  std::vector<std::future<KnownTopic>> pending_topics;
  for (const broker::TopicSpec& spec : specs.subspan(1)) {
    pending_topics.push_back(std::async(std::launch::async, create_own_topic, std::ref(backend), spec));
  }
  for (auto& other : pending_topics) topics.push_back(other.get());
  return topics;
}

broker::GroupOffsets read_group_offsets(Backend& backend, const Subscription& options) {
  std::vector<broker::TopicPartition> partitions;
  for (const std::string& topic : options.topics) {
    const int partition_count = backend.find_topic(topic).value_or(broker::TopicInfo{}).partition_count;
    for (Partition partition = 0; partition < partition_count; ++partition) partitions.push_back({topic, partition});
  }
  return backend.get_group_offsets(options.group, partitions);
}

// The default group's offsets can only be those of an earlier subscription of this name, which is gone.
bool needs_standby(Backend& backend, const ledger::Topics& topics, const Subscription& options) {
  if (backend.get_group_member_count(options.group) > 0) return true;
  return options.group != topics.default_group() && !read_group_offsets(backend, options).empty();
}

ledger::Manifest create_subscription(Backend& backend, const ledger::Topics& topics, const Subscription& options,
                                     const std::vector<KnownTopic>& sources) {
  // Before any topic is created, so that an error leaves nothing behind.
  std::vector<ledger::Position> positions;
  for (const KnownTopic& source : sources) {
    positions.append_range(
        find_start_positions(backend, source.name, broker::make_partition_numbers(source.partition_count), options));
  }
  const ledger::LifecycleState standing{
      .group = options.group, .topics = options.topics, .standby = needs_standby(backend, topics, options)};

  const auto existing_ledger = backend.find_topic(topics.ledger());
  const int partitions = std::ranges::max(sources, {}, &KnownTopic::partition_count).partition_count;
  ledger::Manifest manifest{
      .uuid = core::generate_uuid(),
      .shard_count = options.shards.value_or(existing_ledger ? existing_ledger->partition_count
                                                             : get_default_shard_count(partitions)),
      .source_topics = sources,
      .coordination_topic = backend.get_names().coordination_topic};
  manifest.internal_topics = create_own_topics(backend, topics.make_specs(manifest.shard_count));

  std::vector<Record> records;
  for (Partition shard = 0; shard < manifest.shard_count; ++shard) {
    ledger::Checkpoint checkpoint{.topics = sources};
    std::ranges::copy_if(positions, std::back_inserter(checkpoint.positions), [&](const ledger::Position& position) {
      return ledger::ShardMap{manifest.shard_count}.get_shard(position.partition) == shard;
    });
    const auto write = [&](std::string_view key, std::string value) {
      records.push_back(
          {.topic = topics.ledger(), .key = std::string{key}, .value = std::move(value), .partition = shard});
    };
    write(ledger::manifest_key, ledger::encode(manifest));
    write(ledger::checkpoint_key, ledger::encode(checkpoint));
    write(ledger::lifecycle_key, ledger::encode(standing));
  }

  // Of nodes that start together, the last to acquire an epoch either finds a manifest or is the only one that can
  // write one.
  const auto writer = backend.acquire_epoch(topics.setup_role(), {});
  if (auto other = read_manifest(backend, topics)) return *other;
  writer->commit(records);
  return manifest;
}

ledger::Manifest find_or_create_manifest(Backend& backend, const SubscriptionId& id, const Subscription& options) {
  const ledger::Topics topics{backend.get_names(), id};
  std::vector<KnownTopic> sources;
  sources.reserve(options.topics.size());
  for (const std::string& name : options.topics) sources.push_back(describe_existing_topic(backend, name));

  if (auto manifest = read_manifest(backend, topics)) return *manifest;
  const auto used_topic = find_used_topic(backend, topics);
  if (!used_topic) {
    check_group_unowned(backend, id, options);
    return create_subscription(backend, topics, options, sources);
  }
  // Another node may have created the subscription between the two reads.
  if (auto manifest = read_manifest(backend, topics)) return *manifest;
  throw IntegrityError(
      std::format("the ledger of {} is gone: {} is missing or empty, but {} has been used. A new ledger would skip "
                  "held records. Restore the ledger, or subscribe under a new name with a start position",
                  id.text(), topics.ledger(), *used_topic));
}

}  // namespace

void validate_subscription(const Subscription& options) {
  core::check_name("subscription", options.name);
  const std::set distinct_topics(options.topics.begin(), options.topics.end());
  if (distinct_topics.empty() || distinct_topics.contains("")) {
    throw ConfigError("a subscription needs the name of at least one topic");
  }
  if (distinct_topics.size() != options.topics.size()) throw ConfigError("a subscription names one topic twice");
  check_option_range("shards", options.shards.value_or(1), 1, max_shards);
  check_option_range("concurrency", options.concurrency, 1, max_concurrency);
  if (options.timeout <= Duration{} || options.timeout > std::chrono::days{3654}) {
    throw ConfigError(std::format("timeout={} is out of range [1ms, 10 years]", options.timeout));
  }
  if (options.standby < Duration{}) throw ConfigError(std::format("standby={} is negative", options.standby));
  check_option_range("attempts", options.attempts, 1);
  check_option_range("outage_after", options.outage_after, 0);
  check_option_range("pause_after_rejects", options.pause_after_rejects, 0);
  ledger::validate(options.retries);
}

int get_default_shard_count(int partitions) {
  for (int divisor = 16; divisor > 1; --divisor) {
    if (partitions % divisor == 0) return divisor;
  }
  return partitions;
}

ledger::Manifest open_subscription(Backend& backend, const SubscriptionId& id, const Subscription& options) {
  std::optional<ledger::Manifest> manifest;
  for (int race_count = 0; !manifest; ++race_count) {
    try {
      manifest = find_or_create_manifest(backend, id, options);
    } catch (const BrokerError& error) {
      // Another node that acquires an epoch during the commit leaves its outcome unknown.
      const bool raced =
          get_error_code(error) == ErrorCode::fenced || get_error_code(error) == ErrorCode::unknown_outcome;
      if (!raced || race_count == 20) throw;
      std::this_thread::sleep_for(Duration{50 + core::generate_seed() % 500});
    }
  }
  if (options.shards && *options.shards != manifest->shard_count) {
    throw ConfigError(std::format("{} was created with {} shards, and that cannot change: omit the shards option",
                                  id.text(), manifest->shard_count));
  }
  check_manifest(backend, id, *manifest);
  for (const auto& spec : ledger::Topics{backend.get_names(), id}.make_specs(manifest->shard_count))
    check_settings(backend, spec);
  return *manifest;
}

std::optional<ledger::Manifest> read_manifest(Backend& backend, const ledger::Topics& topics) {
  std::optional<ledger::Manifest> manifest;
  if (!backend.find_topic(topics.ledger())) return manifest;
  broker::scan_all(backend, {topics.ledger(), 0}, [&](const RecordView& record) {
    manifest = ledger::decode_record_as<ledger::Manifest>(record);
    return !manifest;
  });
  return manifest;
}

void check_manifest(Backend& backend, const SubscriptionId& id, const ledger::Manifest& manifest) {
  if (manifest.coordination_topic != backend.get_names().coordination_topic) {
    throw ConfigError(
        std::format("{0} elects its owners in {1}, and that cannot change, or its nodes would fence each "
                    "other: set the coordination topic to {1}",
                    id.text(), core::escape_control_chars(manifest.coordination_topic)));
  }
  check_own_topics(backend, id, manifest);
}

void check_own_topics(Backend& backend, const SubscriptionId& id, const ledger::Manifest& manifest) {
  for (const KnownTopic& topic : manifest.internal_topics) {
    const auto info = backend.find_topic(topic.name);
    if (info && core::is_same_topic(topic.id, info->id)) continue;
    throw IntegrityError(
        std::format("the topic {} {}, so {} cannot continue without losing records. Restore it, or subscribe under a "
                    "new name with a start position",
                    topic.name, info ? "was deleted and recreated" : "is missing", id.text()));
  }
}

std::string resolve_group(Backend& backend, const SubscriptionId& id, const std::string& requested_group) {
  const ledger::Topics topics{backend.get_names(), id};
  std::string stored_group;
  const auto find_standing = [&](const RecordView& record) {
    const auto lifecycle = ledger::decode_record_as<ledger::LifecycleState>(record);
    if (lifecycle) stored_group = lifecycle->group;
    return !lifecycle;
  };
  try {
    if (backend.find_topic(topics.ledger())) broker::scan_all(backend, {topics.ledger(), 0}, find_standing);
  } catch (const RefusedError&) {  // NOLINT(bugprone-empty-catch)
    // The access check that follows lists every missing ACL, and each takeover checks the group again.
  }
  if (requested_group.empty()) return stored_group.empty() ? topics.default_group() : stored_group;
  check_group(id, stored_group, requested_group);
  return requested_group;
}

void check_group(const SubscriptionId& id, const std::string& stored_group, const std::string& requested_group) {
  if (stored_group.empty() || stored_group == requested_group) return;
  throw ConfigError(core::escape_control_chars(
      std::format("{0} was created with the group {1}, and that cannot change, or nothing would watch that group's "
                  "consumers: set the group to {1}, or omit it",
                  id.text(), stored_group)));
}

void check_group_unowned(Backend& backend, const SubscriptionId& id, const Subscription& options) {
  GroupOwnerCheck{backend, id, options.group}.check_writers(read_group_offsets(backend, options));
}

}  // namespace layby::subscription
