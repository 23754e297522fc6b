#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "ops/leader/aggregate/shard_aggregate.hpp"

namespace layby::ops {

/// Decides the changes to entries in one batch, and counts them in the time series. It owns the entries that the batch
/// has changed. See Aggregate for its lifetime and thread.
class EntryAggregate {
 public:
  EntryAggregate(const StateReader& state, WriteBatch& batch, ShardAggregate& shards, Time now)
      : state_(state), batch_(batch), shards_(shards), now_(now) {}

  /// `id` can be the entry's own id or its alias.
  [[nodiscard]] std::optional<Entry> find(const std::string& id) const;
  [[nodiscard]] std::optional<Entry> find(const SubscriptionId& subscription, const AggregateRef& ref) const;

  void handle(const ParkedView& view);
  void handle(const Resolution& resolution);

  // The results of reading a ledger as of the commit `as_of`.
  void mark_present(const ParkedView& view, const Stamp& as_of);
  /// `as_of` is empty if the ledger no longer exists.
  void mark_absent(const std::string& id, const std::optional<Stamp>& as_of);
  /// Replaces `mark_present` for a retired shard.
  void mark_exported(const ParkedView& view, const Stamp& as_of);

  /// Resolves `entry` with an outcome that ops determined itself.
  void resolve(Entry entry, Outcome outcome, const std::optional<Stamp>& stamp);
  /// Removes the key, the reasons and any id derived from the key. The entry remains as ERASED, so that a late message
  /// does not reopen it; an unknown `id` gets such an entry too. An entry of an external ledger is deleted instead.
  void erase(const std::string& id, const SubscriptionId& subscription);

  void store(Event event, Entry entry);
  /// Deletes the entry with this id from the log.
  void remove(const std::string& id);

 private:
  void open(Event event, Entry entry, const ParkedView& view);
  void resolve(Entry entry, Resolution resolution);
  /// For a resolution whose entry ops never received.
  void resolve_unknown(Entry entry, const Resolution& resolution);
  void retract_messages(const std::string& id);
  void increment_series(const SubscriptionId& subscription, std::uint64_t Bucket::* counter);

  const StateReader& state_;
  WriteBatch& batch_;
  ShardAggregate& shards_;
  Time now_;
  /// An empty value is an entry that the batch has removed.
  std::map<std::string, std::optional<Entry>> changed_entries_;
  /// Maps each alias to its id in `changed_entries_`.
  std::map<std::string, std::string> aliases_;
};

}  // namespace layby::ops
