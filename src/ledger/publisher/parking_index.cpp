#include "ledger/publisher/parking_index.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <variant>

#include "broker/scan.hpp"
#include "core/ids.hpp"
#include "core/topic_id.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"

namespace layby::ledger::publisher {
namespace {

/// `failed_at` is part of the key, so that a late resolution cannot delete a newer parking of the same entry.
std::string make_parking_key(const SubscriptionId& subscription, const AggregateRef& ref, Time failed_at) {
  return std::format("{}/{}", parked_id(subscription, ref), failed_at.time_since_epoch().count());
}

/// False for a name that ops rejects.
bool is_valid_subscription(const SubscriptionId& subscription) try {
  core::check_name("service", subscription.service);
  core::check_name("subscription", subscription.name);
  return true;
} catch (const ConfigError&) {
  return false;
}

/// None for a tombstone, and for a record that layby did not write for `subscription`.
std::optional<ParkedView> decode_parking(const RecordView& record, const SubscriptionId& subscription) try {
  if (!record.value) return std::nullopt;
  OpsMessage message = decode_message(*record.value);
  auto* view = std::get_if<ParkedView>(&message.body);
  if (view == nullptr || record.key != make_parking_key(subscription, view->ref, view->failed_at)) return std::nullopt;
  view->subscription = subscription;
  return std::move(*view);
} catch (const FormatError&) {
  return std::nullopt;
}

void apply_update(std::map<std::string, ParkedView>& parkings, const std::string& key,
                  const std::optional<ParkedView>& parking) {
  if (parking) {
    parkings.insert_or_assign(key, *parking);
  } else {
    parkings.erase(key);
  }
}

}  // namespace

void ParkingIndex::add_entries(std::span<const OpsMessage> messages) {
  const core::Lock lock{mutex_};
  std::map<SubscriptionId, Updates> additions;
  for (const OpsMessage& message : messages) {
    const auto* view = std::get_if<ParkedView>(&message.body);
    if (view == nullptr || view->stamp) continue;
    const std::string key = make_parking_key(view->subscription, view->ref, view->failed_at);
    if (caches_[view->subscription].parkings.contains(key)) continue;
    additions[view->subscription][key] = {
        .subscription = view->subscription, .ref = view->ref, .failed_at = view->failed_at};
  }
  for (const auto& [subscription, updates] : additions) write_updates(subscription, updates);
}

void ParkingIndex::remove_resolved(std::span<const OpsMessage> messages) {
  const core::Lock lock{mutex_};
  std::map<SubscriptionId, Updates> removals;
  for (const OpsMessage& message : messages) {
    // Without `failed_at` the parking stays listed, and the next scan sends a resolution that ops ignores.
    const auto* resolution = std::get_if<Resolution>(&message.body);
    if (resolution == nullptr || resolution->stamp || !resolution->failed_at) continue;
    removals[resolution->subscription].emplace(
        make_parking_key(resolution->subscription, resolution->ref, *resolution->failed_at), std::nullopt);
  }
  for (const auto& [subscription, updates] : removals) write_updates(subscription, updates);
}

void ParkingIndex::write_updates(const SubscriptionId& subscription, const Updates& updates) {
  TopicCache& cache = caches_[subscription];
  if (cache.refusal || !is_valid_subscription(subscription)) return;
  broker::Backend& backend = *broker_.backend();
  const std::string topic = Topics{backend.get_names(), subscription}.published();
  std::vector<Record> records;
  for (const auto& [key, parking] : updates) {
    records.push_back({.topic = topic, .key = key, .partition = 0});
    if (parking) records.back().value = encode(make_system_message(*parking));
  }
  try {
    if (!cache.exists && !backend.find_topic(topic)) backend.create_topic({.name = topic, .compacted = true});
    cache.exists = true;
    backend.append(records);
  } catch (const RefusedError& error) {
    cache = {.refusal = error.what()};
    return;
  }
  for (const auto& [key, parking] : updates) apply_update(cache.parkings, key, parking);
}

std::vector<ParkedView> ParkingIndex::list_parkings(const SubscriptionId& subscription, const std::stop_token& stop) {
  if (!is_valid_subscription(subscription)) return {};
  const core::Lock lock{mutex_};
  TopicCache& cache = caches_[subscription];
  if (const auto refusal = std::exchange(cache.refusal, std::nullopt)) throw RefusedError(*refusal);
  broker::Backend& backend = *broker_.backend();
  const broker::TopicPartition partition{Topics{backend.get_names(), subscription}.published()};
  const auto info = backend.find_topic(partition.topic);
  if (!info) {
    cache = {};
    return {};
  }
  const broker::Bounds bounds = backend.get_bounds(partition, broker::Isolation::uncommitted);
  if (!core::is_same_topic(cache.topic_id, info->id) || cache.position > bounds.end)
    cache = {.exists = true, .topic_id = info->id};

  const auto apply_record = [&](const RecordView& record) {
    apply_update(cache.parkings, std::string{record.key.value_or("")}, decode_parking(record, subscription));
    return true;
  };
  const broker::Bounds unread{std::max(cache.position, bounds.start), bounds.end};
  if (unread.start < unread.end && !broker::scan(*backend.create_reader({}), partition, unread, apply_record, stop))
    return {};
  cache.position = bounds.end;
  return cache.parkings | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace layby::ledger::publisher
