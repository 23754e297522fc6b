#include "subscription/group/group_owner_check.hpp"

#include <format>
#include <optional>
#include <string_view>

#include "broker/access_requirements.hpp"
#include "broker/scan.hpp"
#include "broker/topic_catalog.hpp"
#include "core/text.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/record_decoder.hpp"
#include "ledger/state.hpp"
#include "ledger/topics.hpp"

namespace layby::subscription {
namespace {

struct SearchResult {
  std::optional<SubscriptionId> id;
  int shard_count = 0;
  /// ACLs hide some ledgers, so a subscription that was not found may still exist.
  bool is_incomplete = false;
};

/// The manifest is a ledger's first record.
std::optional<ledger::Manifest> read_first_record(broker::Backend& backend, broker::Reader& reader,
                                                  const broker::TopicPartition& partition) {
  std::optional<ledger::Manifest> manifest;
  broker::scan(reader, partition, backend.get_bounds(partition, broker::Isolation::committed),
               [&](const RecordView& record) {
                 manifest = ledger::decode_record_as<ledger::Manifest>(record);
                 return false;
               });
  return manifest;
}

SearchResult find_subscription(broker::Backend& backend, const std::string& uuid) {
  SearchResult result;
  const auto reader = backend.create_reader({.poll_timeout = Duration{1}});
  for (const std::string& topic : broker::list_topics(backend)) {
    const auto id = ledger::parse_ledger_topic(backend.get_names(), topic);
    if (!id) continue;
    try {
      const auto manifest = read_first_record(backend, *reader, {topic, 0});
      if (manifest && manifest->uuid == uuid) return {.id = id, .shard_count = manifest->shard_count};
    } catch (const broker::DeniedError&) {
      result.is_incomplete = true;
    } catch (const RefusedError&) {
      continue;  // Deleted since the listing.
    } catch (const FormatError&) {
      continue;  // Not a ledger, despite its name.
    }
  }
  try {
    // Kafka omits hidden topics from a listing, but denies a lookup whether or not the topic exists.
    backend.find_topic(ledger::Topics{backend.get_names(), {"any-service"}}.ledger());
  } catch (const broker::DeniedError&) {
    result.is_incomplete = true;
  }
  return result;
}

/// True if every shard is retired, or was stopped cleanly and holds no record that a successor would overtake.
bool has_released_group(broker::Backend& backend, const SearchResult& owner) {
  const std::string ledger_topic = ledger::Topics{backend.get_names(), *owner.id}.ledger();
  for (Partition shard = 0; shard < owner.shard_count; ++shard) {
    const auto state = ledger::read_state(backend, {ledger_topic, shard}, {});
    if (state->lifecycle().is_retired()) continue;
    if (!state->checkpoint() || !state->checkpoint()->clean_shutdown || !state->entries().empty()) return false;
  }
  return true;
}

}  // namespace

bool is_mirrored_offset(const broker::GroupOffset& offset) {
  return !offset.writer.empty() && !offset.writer.ends_with(ledger::get_final_writer_name(""));
}

void GroupOwnerCheck::check_writers(const broker::GroupOffsets& offsets) {
  // The default group's offsets come from an earlier subscription of the same name.
  if (group_ == ledger::Topics{backend_.get_names(), id_}.default_group()) return;
  for (const auto& [partition, offset] : offsets) {
    if (!is_mirrored_offset(offset) || accepted_uuids_.contains(offset.writer)) continue;
    check_writer(offset.writer);
    accepted_uuids_.insert(offset.writer);
  }
}

void GroupOwnerCheck::check_writer(const std::string& uuid) {
  const SearchResult owner = find_subscription(backend_, uuid);
  if (!owner.id) {
    if (!owner.is_incomplete) return;
    throw ConfigError(core::escape_control_chars(std::format(
        "{} cannot use the group {}: it mirrors another layby subscription (UUID {}), whose ledger this user may not "
        "read. Choose another group, or retire that subscription; if it is deleted, store the group's offsets again "
        "with kafka-consumer-groups.sh --reset-offsets --to-current",
        id_.text(), group_, uuid)));
  }
  // Another node of this subscription has created it meanwhile.
  if (*owner.id == id_) return;
  if (has_released_group(backend_, owner)) return;
  throw ConfigError(core::escape_control_chars(std::format(
      "{0} cannot use the group {1}: it belongs to the subscription {2}, and both would handle its records. "
      "Choose another group, or run `layby retire {2}` first",
      id_.text(), group_, owner.id->text())));
}

}  // namespace layby::subscription
