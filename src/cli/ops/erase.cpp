#include "cli/ops/erase.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <print>
#include <set>
#include <utility>
#include <vector>

#include "cli/io/output.hpp"
#include "cli/ops/actions.hpp"
#include "cli/ops/archive.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/sender.hpp"
#include "core/ids.hpp"
#include "core/join.hpp"
#include "core/json.hpp"
#include "core/key_text.hpp"
#include "core/text.hpp"
#include "ledger/formats.hpp"
#include "ledger/redaction.hpp"
#include "ops/api/responses/entries.hpp"
#include "ops/model/erasure_constants.hpp"
#include "ops/model/model.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;
using responses::EntrySummary;

/// A key, or one entry that has no key.
struct ErasureTarget {
  std::optional<std::string> key{};
  std::string entry_id{};
  /// Such as "the key 'bob'".
  std::string description{};
};

/// The data that one subscription has for an ErasureTarget.
struct ErasureInventory {
  SubscriptionId subscription;
  std::vector<EntrySummary> open_entries{};
  std::uint64_t held_count = 0;
  std::uint64_t resolved_count = 0;
  std::uint64_t archived_count = 0;
  Offset archive_end = 0;
  /// The subscription retired while it held records of the target.
  bool is_exported = false;
  bool has_external_ledger = false;

  [[nodiscard]] bool is_empty() const { return open_entries.empty() && resolved_count == 0 && archived_count == 0; }
};

enum class ErasureResult { erased, not_found, incomplete };

std::vector<std::string> get_all_statuses() { return {"attention", "scheduled", "draining", "resolved"}; }

/// Only the id of an entry in an external ledger does not depend on a parking.
bool is_external_entry(const EntrySummary& entry) {
  return entry.entry_id == parked_id(entry.subscription, AggregateRef{entry.topic, entry.key.content});
}

void require_keyless(const responses::Bytes& key, const std::string& entry_id) {
  if (key.content) throw ConfigError(std::format("the entry {} has a key: erase it with --key", entry_id));
}

/// Returns nothing if ops does not have the entry, or has erased it.
std::optional<EntrySummary> find_keyless_entry(OpsClient& client, const std::string& entry_id) try {
  const auto detail = client.get<responses::EntryDetail>({"entries", entry_id});
  const EntrySummary& entry = detail;
  require_keyless(entry.key, entry_id);
  return entry.reason == ledger::erased_text ? std::nullopt : std::optional{entry};
} catch (const NotFoundError&) {
  return std::nullopt;
}

ErasureInventory fetch_inventory(OpsClient& client, const SubscriptionId& subscription, const ErasureTarget& target) {
  ErasureInventory inventory{subscription};
  const auto add_entry = [&](const EntrySummary& entry) {
    inventory.has_external_ledger = inventory.has_external_ledger || is_external_entry(entry);
    if (entry.is_resolved()) {
      ++inventory.resolved_count;
      inventory.is_exported = inventory.is_exported || *entry.outcome == ops::get_outcome_name(Outcome::exported);
    } else {
      inventory.held_count += entry.held_count;
      inventory.open_entries.push_back(entry);
    }
  };
  Filters filters{.service = subscription.text()};
  if (target.key) {
    filters.key_base64 = core::to_base64(*target.key);
    for_each_entry(client, filters, std::nullopt, add_entry);
  } else if (const auto entry = find_keyless_entry(client, target.entry_id)) {
    if (entry->subscription == subscription) add_entry(*entry);
  }
  http::Fields query = filters.to_query();
  query.push_back({"limit", "1"});
  if (!target.key) query.push_back({"entry", target.entry_id});
  const auto archive = client.get<responses::ArchivePage>({"archive"}, std::move(query));
  inventory.archived_count = archive.total_count.value();
  inventory.archive_end = archive.end_offset.value();
  if (target.key) {
    filters.statuses = {"resolved"};
    for_each_entry(client, filters, std::nullopt, add_entry);
  } else if (inventory.archived_count > 0) {
    require_keyless(archive.items.at(0).key, target.entry_id);
  }
  return inventory;
}

/// Unlike `resolve_subscriptions`, also finds retired subscriptions that have the target, which `overview` omits.
std::vector<SubscriptionId> find_subscriptions(OpsClient& client, const std::string& name, const ErasureTarget& target,
                                               const responses::Overview& overview) {
  if (name.contains('/')) return resolve_subscriptions(name, overview);
  core::check_name("service", name);
  std::set<SubscriptionId> subscriptions;
  const auto add_subscription = [&](const SubscriptionId& subscription) {
    if (subscription.service == name) subscriptions.insert(subscription);
  };
  for (const responses::SubscriptionOverview& status : overview.subscriptions) add_subscription(status.subscription);
  ArchiveFilters archive_filters{.common = {.service = name}};
  if (target.key) {
    archive_filters.common.key_base64 = core::to_base64(*target.key);
    Filters entry_filters = archive_filters.common;
    entry_filters.statuses = get_all_statuses();
    for_each_entry(client, entry_filters, std::nullopt,
                   [&](const EntrySummary& entry) { add_subscription(entry.subscription); });
  } else {
    archive_filters.entry_id = target.entry_id;
    if (const auto entry = find_keyless_entry(client, target.entry_id)) add_subscription(entry->subscription);
  }
  for_each_archived_record(client, archive_filters, UINT64_MAX,
                           [&](const responses::ArchivedRecord& record) { add_subscription(record.subscription); });
  if (subscriptions.empty()) return resolve_subscriptions(name, overview);
  return {subscriptions.begin(), subscriptions.end()};
}

void print_inventories(const OpsOptions& options, const ActionOptions& action,
                       const std::vector<ErasureInventory>& inventories) {
  std::vector<Row> rows{{"SUBSCRIPTION", "HELD", "ARCHIVED", "OPEN", "RESOLVED"}};
  for (const ErasureInventory& inventory : inventories) {
    rows.push_back({inventory.subscription.text(), std::to_string(inventory.held_count),
                    std::to_string(inventory.archived_count), std::to_string(inventory.open_entries.size()),
                    std::to_string(inventory.resolved_count)});
    if (!action.dry_run || !options.json) continue;
    print_json_line({{"service", inventory.subscription.service},
                     {"subscription", inventory.subscription.name},
                     {"held", inventory.held_count},
                     {"archived", inventory.archived_count},
                     {"open", inventory.open_entries.size()},
                     {"resolved", inventory.resolved_count}});
  }
  if (!action.dry_run) {
    std::print(stderr, "{}", format_table(rows));
  } else if (!options.json) {
    write_output(format_table(rows));
  }
}

/// Sends `erase_held` for each open entry in the version that was printed. Returns true if all are done.
bool erase_held_records(OpsClient& client, const OpsOptions& options, json::object request,
                        const ErasureInventory& inventory) {
  std::vector<ActionTarget> draining_entries;
  std::vector<ActionTarget> blocked_entries;
  for (const EntrySummary& entry : inventory.open_entries) {
    if (entry.held_count == 0 || is_external_entry(entry)) continue;
    auto& targets = entry.status == responses::EntryStatus::draining ? draining_entries : blocked_entries;
    targets.push_back({inventory.subscription, entry.versioned_id});
  }
  request["kind"] = "erase_held";
  const auto erase_all = [&](const std::vector<ActionTarget>& targets) {
    return targets.empty() || std::ranges::all_of(send_actions(client, options, request, targets), is_done);
  };
  // A draining entry may wait for a blocked one in another shard, and would be delivered once that is erased.
  return erase_all(draining_entries) && erase_all(blocked_entries);
}

ErasureResult erase_from_subscription(OpsClient& client, const OpsOptions& options, json::object request,
                                      const ErasureInventory& inventory, const ErasureTarget& target) {
  // The shards refuse `erase` while the key is parked.
  if (!erase_held_records(client, options, request, inventory)) return ErasureResult::incomplete;

  request["kind"] = "erase";
  if (target.key) {
    core::set_bytes(request, "key", *target.key);
  } else {
    request["entry"] = target.entry_id;
  }
  request["archive_end"] = inventory.archive_end;
  // Sent even for an empty inventory: the command topics can contain the key, and ops searches them.
  const responses::ActionProgress outcome = send_action(client, options, request, {inventory.subscription});
  if (!is_done(outcome)) return ErasureResult::incomplete;

  // An external ledger may already have published its entries again.
  if (inventory.has_external_ledger || fetch_inventory(client, inventory.subscription, target).is_empty()) {
    const bool is_found = outcome.detail != ops::key_not_found_text || !inventory.is_empty();
    return is_found ? ErasureResult::erased : ErasureResult::not_found;
  }
  std::println(stderr, "{} has taken more records of the key since they were shown.", inventory.subscription.text());
  return ErasureResult::incomplete;
}

/// `key` may be a whole key, or an entry key.
std::string format_any_key(const std::string& key) {
  const bool is_entry_key = key.size() == ledger::make_entry_key(key).size();
  return core::format_key(is_entry_key ? key : ledger::make_entry_key(key));
}

/// `name` is SERVICE or SERVICE/SUBSCRIPTION.
std::vector<std::string> list_slow_keys(const responses::Overview& overview, const std::string& name) {
  std::vector<std::string> keys;
  for (const responses::SubscriptionOverview& status : overview.subscriptions) {
    if (status.subscription.service != name && status.subscription.text() != name) continue;
    for (const responses::ShardOverview& shard : status.shards) {
      if (!shard.slow_keys) continue;
      for (const responses::SlowKeySummary& slow_key : *shard.slow_keys) {
        if (slow_key.key.content) keys.push_back(*slow_key.key.content);
      }
    }
  }
  return keys;
}

[[noreturn]] void throw_not_found(const std::string& name, const ErasureTarget& target) {
  throw Error(std::format("NOT_FOUND: {} has no entry or archived record with {}", name, target.description));
}

/// Prints the copies that a completed erasure did not reach. Throws Error if an external ledger still holds records.
void report_unreached_copies(const std::vector<ErasureInventory>& inventories, const ErasureTarget& target) {
  std::println(stderr,
               "The broker drops the deleted bytes when it compacts. The source topics keep their own records.");
  std::vector<std::string> holders;
  for (const ErasureInventory& inventory : inventories) {
    const std::string name = inventory.subscription.text();
    if (inventory.is_exported) {
      std::println(stderr, "The export file of {} still has the records: delete them there.", name);
    }
    if (!inventory.has_external_ledger) continue;
    std::println(stderr,
                 "{} has an external ledger. Ops cannot write that, nor delete from its command topic, which keeps "
                 "actions for 30 days.",
                 name);
    if (!inventory.open_entries.empty()) holders.push_back(name);
  }
  if (holders.empty()) return;
  throw Error(
      std::format("the external ledger of {} still holds records with {}, and will publish them to ops again: "
                  "delete them there, then run this command again",
                  core::join(holders, " and "), target.description));
}

void erase_target(const OpsOptions& options, const ActionOptions& action, const std::string& name,
                  const ErasureTarget& target) {
  json::object request = make_action_request(action);
  if (target.key) request["note"] = ledger::KeyRedactor{*target.key}.redact_text(action.note);
  OpsClient client{options};
  const auto overview = client.get<responses::Overview>({"status"});
  std::vector<ErasureInventory> inventories;
  std::set<std::string> subscription_names;
  std::uint64_t held_count = 0;
  std::uint64_t archived_count = 0;
  for (const SubscriptionId& subscription : find_subscriptions(client, name, target, overview)) {
    const ErasureInventory& inventory = inventories.emplace_back(fetch_inventory(client, subscription, target));
    subscription_names.insert(subscription.text());
    held_count += inventory.held_count;
    archived_count += inventory.archived_count;
  }

  print_inventories(options, action, inventories);
  if (action.dry_run && std::ranges::all_of(inventories, &ErasureInventory::is_empty)) throw_not_found(name, target);
  const std::string description =
      std::format("erase {} and {} of {} for good, undelivered, and take {} out of ops",
                  format_count(held_count, "held record", "held records"),
                  format_count(archived_count, "archived record", "archived records"), target.description,
                  target.key ? "the key, its reasons and its mentions" : "their reasons");
  if (!confirm_action(action, description)) return;
  warn_if_unattended(overview, subscription_names);
  std::map<ErasureResult, std::size_t> counts;
  for (const ErasureInventory& inventory : inventories) {
    ++counts[erase_from_subscription(client, options, request, inventory, target)];
  }
  if (counts[ErasureResult::not_found] == inventories.size()) throw_not_found(name, target);
  if (const std::size_t incomplete_count = counts[ErasureResult::incomplete]; incomplete_count > 0) {
    throw Error(
        std::format("the {} is not yet erased from {}: run the command again, after `layby pause` if its "
                    "records keep coming",
                    target.key ? "key" : "entry", format_count(incomplete_count, "subscription", "subscriptions")));
  }
  report_unreached_copies(inventories, target);
}

}  // namespace

std::string resolve_key(const OpsOptions& options, const std::string& name, const std::string& text) {
  OpsClient client{options};
  // Maps each entry key to the whole key if the archive has that, and otherwise to itself.
  std::map<std::string, std::string> keys;
  for_each_entry(
      client, {.service = name, .key = text, .statuses = get_all_statuses()}, std::nullopt,
      [&](const EntrySummary& entry) { keys.emplace(entry.key.content.value(), entry.key.content.value()); });
  for_each_archived_record(client, {.common = {.service = name, .key = text}}, UINT64_MAX,
                           [&](const responses::ArchivedRecord& record) {
                             const std::string& key = record.key.content.value();
                             keys[ledger::make_entry_key(key)] = key;
                           });
  for (const std::string& key : list_slow_keys(client.get<responses::Overview>({"status"}), name)) {
    if (key == text || core::format_key(key) == text) keys.emplace(key, key);
  }
  if (keys.size() <= 1) return keys.empty() ? text : keys.begin()->second;

  std::vector<std::string> choices;
  choices.reserve(keys.size());
  for (const auto& [entry_key, key] : keys) choices.push_back("--key-base64 " + core::to_base64(key));
  throw Error(std::format("--key '{}' matches {} keys: choose one with {}", core::escape_control_chars(text),
                          keys.size(), core::join(choices, " or ")));
}

void erase_key(const OpsOptions& options, const ActionOptions& action, const std::string& name,
               const std::string& key) {
  erase_target(options, action, name, {.key = key, .description = std::format("the key '{}'", format_any_key(key))});
}

void erase_keyless_entry(const OpsOptions& options, const ActionOptions& action, const std::string& name,
                         const std::string& id) {
  const std::string entry_id = ops::EntryVersion::parse(id).entry;
  erase_target(options, action, name, {.entry_id = entry_id, .description = "the id " + entry_id});
}

}  // namespace layby::cli
