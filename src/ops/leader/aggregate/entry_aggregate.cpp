#include "ops/leader/aggregate/entry_aggregate.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "core/text.hpp"
#include "ledger/entry_id.hpp"
#include "ledger/redaction.hpp"
#include "ops/causes/cause.hpp"
#include "ops/formats/formats.hpp"

namespace layby::ops {
namespace {

/// False for the outcomes that ops infers when it has no resolution from the ledger.
bool is_reported_outcome(Outcome outcome) { return outcome != Outcome::not_parked && outcome != Outcome::unknown; }

/// layby's own ledger reports a resolution for every parking, and that replaces an inferred one.
/// For an external ledger, one node can infer `unknown` while another still holds the real resolution.
bool is_provisional(const Entry& entry) {
  if (!entry.resolution) return false;
  const Outcome outcome = entry.resolution->outcome;
  return entry.view.ref.parking ? !is_reported_outcome(outcome) : outcome == Outcome::unknown;
}

/// In an external ledger, only the time of the first failure distinguishes two parkings with one id.
bool is_other_parking(const Entry& entry, const std::optional<Time>& failed_at) {
  if (entry.view.ref.parking || !failed_at) return false;
  return (entry.resolution ? entry.resolution->failed_at : entry.view.failed_at) != failed_at;
}

ParkedView to_final_view(const Resolution& resolution) {
  return {.subscription = resolution.subscription,
          .ref = resolution.ref,
          .first_reason = resolution.reason,
          .reason = resolution.reason,
          .failed_at = resolution.failed_at.value_or(resolution.resolved_at),
          .last_failed_at = resolution.failed_at.value_or(resolution.resolved_at),
          .retries = resolution.retries,
          .first_cause = resolution.cause,
          .cause = resolution.cause};
}

/// Appends the entry's latest failure to its history if `view` has a later one with another record or cause.
void record_previous_failure(Entry& entry, const ParkedView& view) {
  constexpr std::size_t max_failure_count = 10;
  constexpr std::size_t max_text_bytes = 512;
  const ParkedView& previous = entry.view;
  if (previous.last_failed_at == previous.failed_at || previous.last_failed_at == view.last_failed_at) return;
  const bool is_same_record = previous.partition == view.partition && previous.offset == view.offset;
  if (is_same_record &&
      (previous.reason == view.reason || get_cause_pattern(previous.reason) == get_cause_pattern(view.reason)))
    return;
  if (entry.earlier_failures.size() == max_failure_count) entry.earlier_failures.erase(entry.earlier_failures.begin());
  std::optional<Cause> cause = previous.cause;
  if (cause) cause->text = core::truncate_utf8(cause->text, max_text_bytes);
  entry.earlier_failures.push_back({previous.last_failed_at, core::truncate_utf8(previous.reason, max_text_bytes),
                                    previous.retries, previous.offset, cause});
}

}  // namespace

std::optional<Entry> EntryAggregate::find(const std::string& id) const {
  const auto alias = aliases_.find(id);
  const auto changed = changed_entries_.find(alias == aliases_.end() ? id : alias->second);
  return changed == changed_entries_.end() ? state_.find_entry(id) : changed->second;
}

// An entry that was erased before ops received its parking has no alias, and an older node reports only its legacy id.
std::optional<Entry> EntryAggregate::find(const SubscriptionId& subscription, const AggregateRef& ref) const {
  return find(parked_id(subscription, ref)).or_else([&] { return find(ledger::get_legacy_id(subscription, ref)); });
}

void EntryAggregate::handle(const ParkedView& view) {
  const std::string id = parked_id(view.subscription, view.ref);
  auto stored = find(view.subscription, view.ref);
  if (!stored) {
    open(Event::parked, {.id = id}, view);
  } else if (stored->is_erased()) {
    retract_messages(id);
  } else if (is_other_parking(*stored, view.failed_at)) {
    if (stored->is_open()) increment_series(view.subscription, &Bucket::resolved);
    open(Event::parked, {.id = id, .generation = stored->generation + 1}, view);
  } else if (stored->is_open()) {
    const bool is_changed = view.stamp && stored->view.stamp ? view.stamp > stored->view.stamp : view != stored->view;
    if (is_changed) open(Event::updated, std::move(*stored), view);
  } else if (!view.stamp || (is_provisional(*stored) && view.stamp > stored->resolution->stamp)) {
    // Without a stamp the topic's order decides, so the next scan reverts a resolution of the wrong parking.
    open(Event::reopened, std::move(*stored), view);
  }
}

void EntryAggregate::handle(const Resolution& resolution) {
  const std::string id = parked_id(resolution.subscription, resolution.ref);
  auto stored = find(resolution.subscription, resolution.ref);
  if (!stored) {
    resolve_unknown({.id = id}, resolution);
  } else if (stored->is_erased()) {
    retract_messages(id);
  } else if (is_other_parking(*stored, resolution.failed_at)) {
    const bool is_later_parking = !stored->is_open() && resolution.failed_at > stored->view.failed_at;
    if (is_later_parking) resolve_unknown({.id = id, .generation = stored->generation + 1}, resolution);
  } else if (stored->is_open() || (is_provisional(*stored) && is_reported_outcome(resolution.outcome))) {
    Resolution complete = resolution;
    complete.failed_at = resolution.failed_at.value_or(stored->view.failed_at);
    resolve(std::move(*stored), std::move(complete));
  }
}

void EntryAggregate::mark_present(const ParkedView& view, const Stamp& as_of) {
  auto stored = find(view.subscription, view.ref);
  if (stored && is_provisional(*stored) && as_of >= stored->resolution->stamp) {
    open(Event::reopened, std::move(*stored), view);
  } else {
    handle(view);
  }
}

void EntryAggregate::mark_absent(const std::string& id, const std::optional<Stamp>& as_of) {
  auto stored = find(id);
  if (!stored || !stored->is_open() || (as_of && stored->view.stamp > as_of)) return;
  resolve(std::move(*stored), Outcome::unknown, as_of);
}

void EntryAggregate::mark_exported(const ParkedView& view, const Stamp& as_of) {
  const auto stored = find(view.subscription, view.ref);
  if (stored && !stored->is_open() && !is_provisional(*stored)) return;
  Entry entry = stored.value_or(Entry{.id = parked_id(view.subscription, view.ref)});
  entry.view = view;
  resolve(std::move(entry), Outcome::exported, as_of);
}

void EntryAggregate::resolve(Entry entry, Outcome outcome, const std::optional<Stamp>& stamp) {
  Resolution resolution{.subscription = entry.view.subscription,
                        .ref = entry.view.ref,
                        .outcome = outcome,
                        .failed_at = entry.view.failed_at,
                        .resolved_at = now_,
                        .reason = entry.view.reason,
                        .retries = entry.view.retries,
                        .stamp = std::max(stamp, entry.view.stamp),
                        .cause = entry.view.cause};
  resolve(std::move(entry), std::move(resolution));
}

void EntryAggregate::erase(const std::string& id, const SubscriptionId& subscription) {
  const auto stored = find(id);
  const std::string new_id = stored && stored->view.ref.parking ? parked_id(subscription, stored->view.ref) : id;
  retract_messages(new_id);
  if (stored && stored->is_erased() && stored->id == new_id) return;
  if (stored && stored->id != new_id) {
    batch_.removed_keys.push_back(std::string{entry_prefix} + stored->id);
    aliases_.insert_or_assign(stored->id, new_id);
  }
  if (const auto alias = stored ? ledger::get_id_alias(new_id, subscription, stored->view.ref) : std::nullopt) {
    aliases_.insert_or_assign(*alias, new_id);
  }
  if (stored && stored->is_open()) increment_series(subscription, &Bucket::resolved);

  ParkedView view{.subscription = subscription, .failed_at = now_, .last_failed_at = now_};
  if (stored) view = stored->view;
  view.ref.key.reset();
  // The source position would identify the key.
  view.partition = 0;
  view.offset = -1;
  view.first_reason = view.reason = ledger::erased_text;
  view.first_cause.reset();
  view.cause.reset();
  const Time erased_at = stored && stored->is_erased() ? stored->closed_at : now_;
  const Resolution resolution{.subscription = subscription,
                              .ref = view.ref,
                              .outcome = Outcome::erased,
                              .failed_at = view.failed_at,
                              .resolved_at = erased_at,
                              .reason = view.reason};
  store(Event::erased, {.id = new_id, .view = std::move(view), .resolution = resolution, .closed_at = erased_at});
  // An external entry's id is a hash of its key, and the key's next parking has the same id.
  if (stored && !stored->view.ref.parking) remove(new_id);
}

void EntryAggregate::store(Event event, Entry entry) {
  if (auto alias = ledger::get_id_alias(entry.id, entry.view.subscription, entry.view.ref)) {
    aliases_.insert_or_assign(std::move(*alias), entry.id);
  }
  aliases_.erase(entry.id);
  const auto [changed, is_new] = changed_entries_.try_emplace(entry.id);
  // Removals are written after changes, so an earlier one would delete this entry.
  if (!is_new && !changed->second) std::erase(batch_.removed_keys, std::string{entry_prefix} + entry.id);
  changed->second = entry;
  batch_.changes.push_back({event, now_, std::move(entry)});
}

void EntryAggregate::remove(const std::string& id) {
  changed_entries_.insert_or_assign(id, std::nullopt);
  batch_.removed_keys.push_back(std::string{entry_prefix} + id);
}

void EntryAggregate::open(Event event, Entry entry, const ParkedView& view) {
  if (const auto& parking = view.ref.parking) {
    const ShardId shard_id{view.subscription, parking->ledger, parking->shard};
    const Shard* shard = shards_.find(shard_id);
    if (shard != nullptr && shard->retired) return;
    if (shard == nullptr) shards_.add_placeholder(shard_id);
  }
  if (event != Event::updated) increment_series(view.subscription, &Bucket::parked);
  record_previous_failure(entry, view);
  store(event, {.id = std::move(entry.id),
                .view = view,
                .generation = entry.generation,
                .earlier_failures = std::move(entry.earlier_failures)});
}

void EntryAggregate::resolve(Entry entry, Resolution resolution) {
  if (entry.is_open()) increment_series(resolution.subscription, &Bucket::resolved);
  entry.resolution = std::move(resolution);
  entry.closed_at = now_;
  store(Event::resolved, std::move(entry));
}

void EntryAggregate::resolve_unknown(Entry entry, const Resolution& resolution) {
  increment_series(resolution.subscription, &Bucket::parked);
  entry.view = to_final_view(resolution);
  resolve(std::move(entry), resolution);
}

void EntryAggregate::retract_messages(const std::string& id) {
  for (const std::string_view kind : {"entry", "resolution"})
    batch_.retracted_keys.push_back(std::format("{}/{}", kind, id));
}

void EntryAggregate::increment_series(const SubscriptionId& subscription, std::uint64_t Bucket::* counter) {
  for (const Duration step : Bucket::steps) {
    const Bucket bucket{subscription, step, Bucket::get_start(now_, step)};
    const auto [total, is_new] = batch_.totals.try_emplace(get_log_key(bucket));
    if (is_new) total->second = {Event::counted, now_, state_.load_bucket(bucket)};
    ++(std::get<Bucket>(total->second.state).*counter);
  }
}

}  // namespace layby::ops
