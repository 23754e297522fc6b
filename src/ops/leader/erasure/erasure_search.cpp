#include "ops/leader/erasure/erasure_search.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>

#include "core/json.hpp"
#include "core/key_text.hpp"
#include "core/text.hpp"
#include "ledger/archived.hpp"
#include "ledger/entry_id.hpp"
#include "ledger/formats.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "ops/leader/erasure/id_erasure.hpp"
#include "ops/leader/erasure/mention_redaction.hpp"
#include "ops/leader/erasure/retired_ledger_erasure.hpp"
#include "ops/leader/erasure/scans.hpp"
#include "ops/model/erasure_constants.hpp"
#include "ops/query.hpp"

namespace layby::ops {
namespace {

/// A substring of every message whose `ref` has `key`. Testing for it is much faster than decoding each message.
std::string to_json_pattern(const std::optional<std::string>& key) {
  boost::json::object object;
  core::set_bytes(object, "key", key);
  const std::string json = boost::json::serialize(object);
  return json.substr(1, json.size() - 2);
}

/// Finds the entries, actions, jobs and records that belong to a scope. It runs on the calling thread.
class TargetSearch {
 public:
  TargetSearch(const Context& context, const ErasureScope& scope, ErasurePlan& plan, std::stop_token stop)
      : context_(context),
        scope_(scope),
        topics_(context.backend.get_names(), scope.get_subscription()),
        plan_(plan),
        stop_(std::move(stop)) {}

  [[nodiscard]] std::size_t get_entry_count() const { return entry_ids_.size(); }

  /// False if nothing had the key, or only what an earlier erasure deleted.
  [[nodiscard]] bool has_matches() const {
    return has_slow_key_ || !job_ids_.empty() || std::ranges::any_of(entry_ids_, [&](const std::string& id) {
             const auto entry = context_.view.find_entry(id);
             return !entry || !entry->is_erased();
           });
  }

  void search_view() {
    const auto visit_entry = [&](const Entry& entry) {
      if (entry.view.subscription != scope_.get_subscription()) return;
      add_entry(entry.view.ref, entry.view.stamp || entry.is_open() ? entry.view.stamp : entry.resolution->stamp);
    };
    if (const auto& id = scope_.get_entry_id()) {
      if (const auto entry = context_.view.find_entry(*id)) visit_entry(*entry);
      return;
    }
    EntryFilter filter = make_subscription_filter(scope_.get_subscription());
    filter.key = scope_.get_key();
    scan_entries(context_.view, filter, visit_entry, stop_);
    for (const Answer& answer : scope_.get_action().answers) {
      for (const std::string& id : answer.erased) entry_ids_.insert(get_stored_id(id));
    }
    for (const Job& job : context_.view.get_job_table().list_jobs()) {
      if (filter_has_key(job.filter)) job_ids_.insert(job.id);
    }
  }

  // These topics retain a message for longer than the log retains its entry.
  void search_commands(const broker::TopicPartition& partition) {
    const std::string pattern = to_json_pattern(scope_.get_key());
    std::set<std::string, std::less<>> record_keys;
    const auto visit_record = [&](const RecordView& record) {
      if (!record.value || !(record.key->starts_with(job_command_prefix) || record.value->contains(pattern))) return;
      if (std::visit([this](const auto& command) { return this->add_command(command); }, decode_command(record))) {
        record_keys.emplace(*record.key);
      }
    };
    scan_partition(context_.backend, partition, visit_record, stop_);
    for (const std::string& key : record_keys) plan_.add_records({make_tombstone(partition, key)});
  }

  // The name of a corrected value starts with its entry's id.
  void search_parcels() {
    const broker::TopicPartition partition{topics_.parcels(), 0};
    const auto visit_record = [&](const RecordView& record) {
      if (record.value && entry_ids_.contains(record.key->substr(0, record.key->find('.')))) {
        plan_.add_records({make_tombstone(partition, *record.key)});
      }
    };
    if (!entry_ids_.empty()) scan_partition(context_.backend, partition, visit_record, stop_);
  }

  /// Returns the number of records to delete. `archive` must have indexed the subscription.
  std::uint64_t search_archive(ArchiveReader& archive) {
    const ArchiveFilter filter{
        .subscriptions = {scope_.get_subscription()}, .key = scope_.get_key(), .entry = scope_.get_entry_id()};
    std::uint64_t record_count = 0;
    for (const ArchiveLocation& location :
         archive.find_locations(filter, ArchiveReader::Order::as_archived, std::nullopt, -1)) {
      if (location.offsets.start >= scope_.get_archive_end()) break;
      if (scope_.get_entry_id() && !is_keyless(archive, location)) break;
      std::vector<Record> tombstones;
      ledger::append_tombstones(tombstones, {topics_.archive(), 0}, location.name, location.size);
      plan_.add_records(std::move(tombstones));
      ++record_count;
    }
    return record_count;
  }

  // Entries are erased last, since a leader that restarts the erasure finds their actions and parcels through them.
  void plan_log_changes() {
    for (const std::string& id : action_ids_)
      plan_.add_step([id](Aggregate& aggregate) { aggregate.actions().erase(id); });
    for (const std::string& id : job_ids_) {
      plan_.add_step([id, &redactor = scope_.get_redactor()](Aggregate& aggregate) {
        aggregate.erasures().erase_job_filter(id);
        aggregate.erasures().redact_job_note(id, redactor);
      });
    }
    plan_id_replacement(context_, id_replacements_, plan_, stop_);
    for (const std::string& id : entry_ids_) {
      if (!unstored_external_ids_.contains(id)) plan_entry_erasure(context_.view, scope_.get_subscription(), id, plan_);
    }
  }

 private:
  /// The id under which the view has the entry `id`, or else `id`.
  [[nodiscard]] std::string get_stored_id(const std::string& id) const {
    const auto entry = context_.view.find_entry(id);
    return entry ? entry->id : id;
  }

  [[nodiscard]] bool is_keyless(ArchiveReader& archive, const ArchiveLocation& location) const {
    const std::string value = archive.read_records({&location, 1}, stop_).at(0);
    return !value.empty() && !ledger::decode_archived(value, topics_.archive(), location.offsets.start).key;
  }

  [[nodiscard]] bool filter_has_key(const std::optional<std::string>& job_filter) const try {
    if (!job_filter || !scope_.get_key()) return false;
    const std::string& key = *scope_.get_key();
    const auto is_key = [&](const std::optional<std::string>& text) {
      return text && (text == key || ledger::make_entry_key(*text) == key || core::parse_key(*text) == key ||
                      core::format_key(key) == text);
    };
    const EntryFilter filter = parse_filter(*job_filter);
    const SubscriptionId& id = scope_.get_subscription();
    // A number in a cause is a status or an exit code.
    const bool is_numeric = key.find_first_not_of("0123456789") == std::string::npos;
    return filter.service.value_or(id.service) == id.service && filter.subscription.value_or(id.name) == id.name &&
           (is_key(filter.search) || is_key(filter.key) ||
            (filter.cause && !is_numeric && ledger::replace_word(*filter.cause, key, "") != *filter.cause));
  } catch (const ConfigError&) {
    return false;
  }

  // Each overload records what a command is about, and returns whether to delete the command.

  static bool add_command(Sync /*sync*/) { return false; }
  bool add_command(const JobCommand& command) {
    return filter_has_key(command.filter) || job_ids_.contains(command.job);
  }
  bool add_command(const Request& request) { return add_command(request.action); }
  bool add_command(const OpsMessage& message) {
    return std::visit(
        [this](const auto& body) { return body.subscription == scope_.get_subscription() && this->add_command(body); },
        message.body);
  }
  bool add_command(const ShardSummary& summary) {
    const bool has_key =
        std::ranges::any_of(summary.slow_keys, [&](const SlowKey& slow_key) { return scope_.matches(slow_key.ref); });
    has_slow_key_ = has_slow_key_ || has_key;
    return has_key;
  }
  bool add_command(const ParkedView& view) { return add_entry(view.ref, view.stamp); }
  bool add_command(const Resolution& resolution) { return add_entry(resolution.ref, resolution.stamp); }
  bool add_command(const Answer& answer) { return answer.ref && add_action(answer.action, *answer.ref); }
  bool add_command(const Action& action) {
    if (action.subscription != scope_.get_subscription()) return false;
    if (action.ref) return add_action(action.id, *action.ref);
    if (!action.erasure || !action.erasure->key || action.erasure->key != scope_.get_key()) return false;
    // Another erasure of the key that is still in progress needs its command.
    const auto other = context_.view.find_action(action.id);
    return !other || !other->is_erasing();
  }

  /// Returns whether the entry is to be erased.
  bool add_entry(const AggregateRef& ref, const std::optional<Stamp>& stamp) {
    if (!scope_.matches(ref)) return false;
    const std::string id = parked_id(scope_.get_subscription(), ref);
    const auto stored = context_.view.find_entry(id);
    const std::string& stored_id = stored ? stored->id : id;
    if (!scope_.precedes(ref, stamp)) {
      later_entry_ids_.insert(stored_id);
      return false;
    }
    entry_ids_.insert(stored_id);
    if (!ref.parking) {
      id_replacements_.emplace(id, erased_entry_id);
      if (!stored) unstored_external_ids_.insert(id);
    } else if (ref.key) {
      id_replacements_.emplace(ledger::get_legacy_id(scope_.get_subscription(), ref), id);
    }
    return true;
  }

  bool add_action(const std::string& id, const AggregateRef& ref) {
    if (!scope_.matches(ref) || later_entry_ids_.contains(get_stored_id(parked_id(scope_.get_subscription(), ref))))
      return false;
    action_ids_.insert(id);
    return true;
  }

  const Context& context_;
  const ErasureScope& scope_;
  ledger::Topics topics_;
  ErasurePlan& plan_;
  std::stop_token stop_;
  std::set<std::string, std::less<>> entry_ids_;
  /// The parkings of the key that began after the erasure.
  std::set<std::string> later_entry_ids_;
  /// Those of `entry_ids_` that are of an external ledger and not in the view. They must not be added to it.
  std::set<std::string> unstored_external_ids_;
  IdReplacements id_replacements_;
  std::set<std::string> action_ids_;
  std::set<std::string> job_ids_;
  bool has_slow_key_ = false;
};

/// An external ledger has no ledger topic, and its shards report no ledger UUID.
bool is_external(const Context& context, const SubscriptionId& subscription) {
  const auto has_uuid = [](const Shard& shard) { return !shard.summary.ledger.empty(); };
  return context.view.get_retired_shards(subscription).empty() &&
         std::ranges::none_of(context.view.get_active_shards(subscription), has_uuid) &&
         !context.backend.find_topic(ledger::Topics{context.backend.get_names(), subscription}.ledger());
}

}  // namespace

ErasurePlan plan_erasure(const Context& context, const ErasureScope& scope, ArchiveReader& archive,
                         const std::stop_token& stop) {
  const SubscriptionId& subscription = scope.get_subscription();
  const ledger::Topics topics{context.backend.get_names(), subscription};
  const bool has_external_ledger = is_external(context, subscription);
  std::vector command_partitions{context.topics.commands};
  // An external ledger's command topic is not compacted, so a tombstone there would delete nothing.
  if (!has_external_ledger) command_partitions.push_back({topics.commands(), 0});

  ErasurePlan plan{scope.get_action().id};
  TargetSearch search{context, scope, plan, stop};
  search.search_view();
  for (const broker::TopicPartition& partition : command_partitions) search.search_commands(partition);
  std::uint64_t archived_count = 0;
  if (!has_external_ledger) {
    search.search_parcels();
    while (!stop.stop_requested() && !archive.update_index(subscription, stop)) {
    }
    archived_count = search.search_archive(archive);
  }
  const std::uint64_t mention_count =
      scope.get_key() ? plan_mention_redaction(context, scope, command_partitions, archive, plan, stop) : 0;

  auto result = Answer::Result::done;
  std::string detail =
      std::format("archived records erased: {}; entries erased: {}", archived_count, search.get_entry_count());
  if (mention_count > 0) detail += std::format("; mentions redacted: {}", mention_count);
  if (has_external_ledger)
    detail += std::format("; not reached: the external ledger and the topic {}", topics.commands());
  try {
    const std::uint64_t held_count = plan_retired_ledger_erasure(context, scope, plan, stop);
    if (held_count > 0) detail += std::format("; held records erased: {}", held_count);
    if (archived_count + mention_count + held_count == 0 && !search.has_matches()) detail = key_not_found_text;
  } catch (const RefusedError& error) {
    result = Answer::Result::failed;
    detail += std::format("; not reached: {} and {}: {}", topics.ledger(), topics.held(),
                          core::truncate_utf8(error.what(), 512));
  }

  search.plan_log_changes();
  plan.add_step([&context, &scope, result, detail](Aggregate& aggregate) {
    aggregate.erasures().redact_shards(scope.get_subscription(), scope.get_redactor());
    finish_erasure(context, scope, result, detail, aggregate);
  });
  return plan;
}

void finish_erasure(const Context& context, const ErasureScope& scope, Answer::Result result, const std::string& detail,
                    Aggregate& aggregate) {
  const Action& request = *scope.get_action().request;
  if (scope.was_sent()) {
    Record command = ledger::to_record({.body = request},
                                       ledger::Topics{context.backend.get_names(), request.subscription}.commands());
    command.value.reset();
    aggregate.erasures().write_record(std::move(command), request.id);
  }
  aggregate.erasures().finish(request.id, result, detail);
}

}  // namespace layby::ops
