#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "ledger/state.hpp"
#include "subscription/shard/key_queue.hpp"

namespace layby::subscription {

/// Owns a shard's KeyQueues, and finds them by key or by entry number. An inactive parked key has no queue, only its
/// encoded entry in the committed state and a few bytes here; a lookup restores its queue. Guarded by the shard's lock.
class KeyTable {
 public:
  KeyTable(const ledger::State& committed, std::uint64_t seed);
  KeyTable(const KeyTable&) = delete;
  KeyTable& operator=(const KeyTable&) = delete;

  /// The index that stands for the topic `name` in this table.
  std::uint32_t get_topic_index(std::string_view name);
  [[nodiscard]] const std::string& get_topic_name(const KeyQueue& queue) const {
    return topics_[queue.get_topic_index()];
  }

  /// The queue of `key`, which is new and empty if the key has no queue and no entry.
  KeyQueue& get_or_create(std::uint32_t topic_index, std::optional<std::string_view> key);
  /// Always false for a key that is longer than `ledger::max_entry_key_bytes`.
  [[nodiscard]] bool has_open_call(std::uint32_t topic_index, std::string_view key) const;
  /// Null if the entry `number` does not exist or has been resolved.
  KeyQueue* find_or_restore(ledger::SequenceNumber number);
  /// Null unless the entry `number` has a queue now.
  [[nodiscard]] const KeyQueue* find_restored(ledger::SequenceNumber number) const {
    const auto iterator = by_number_.find(number);
    return iterator == by_number_.end() ? nullptr : iterator->second;
  }
  /// The committed entry `number`, without a wait that `end_waits` has ended.
  [[nodiscard]] std::optional<ledger::Entry> find_committed_entry(ledger::SequenceNumber number) const;
  /// Whether `entry_key` has an entry in any topic.
  [[nodiscard]] bool is_parked(std::string_view entry_key) const;
  /// The entries that were committed while all their records were still in the source.
  std::vector<ledger::SequenceNumber> take_empty_entries() { return std::move(empty_entries_); }
  /// Requires that `queue` has no state that the committed ledger lacks.
  void release(KeyQueue& queue);

  /// Gives `queue`, which has a number, its first entry. This sets the entry's topic and key.
  void add_entry(KeyQueue& queue, ledger::Entry entry);
  /// The committed state may still have the entry until `erase_resolved` is called.
  void remove_entry(KeyQueue& queue);
  void erase_resolved(ledger::SequenceNumber number) { by_number_.erase(number); }
  /// Ends every wait that the handler chose. `last_commit` is the stamp of the latest commit that has begun.
  void end_waits(const Stamp& last_commit);

  [[nodiscard]] std::size_t size() const { return used_count_; }
  /// The queues that have an entry, plus the resolved entries that are not yet erased.
  [[nodiscard]] std::size_t count_restored_entries() const { return by_number_.size(); }
  template <class Visitor>
  void for_each(Visitor visit) const {
    for (std::size_t index = 0; index < used_count_; ++index) visit(*pool_[index]);
  }
  /// Calls `visit(entry, number)` with the current state of every entry. An entry that has no queue is decoded and
  /// visited only if `filter` accepts its encoded form.
  template <class Filter, class Visitor>
  void for_each_entry(Filter filter, Visitor visit) const {
    for (const auto& [number, bytes] : committed_.entries()) {
      if (filter(bytes) && !by_number_.contains(number)) visit(decode_entry(bytes), number);
    }
    for_each([&](const KeyQueue& queue) {
      if (queue.has_entry()) visit(queue.get_entry(), queue.get_number());
    });
  }
  /// Makes `queue` the newest.
  void renew_serial(KeyQueue& queue) { queue.set_serial(next_serial_++); }
  [[nodiscard]] std::uint64_t get_next_serial() const { return next_serial_; }

 private:
  struct Key {
    std::uint32_t topic_index;
    std::string_view bytes;
    std::uint64_t hash;
  };
  struct ParkedKey {
    std::uint64_t hash;
    ledger::SequenceNumber number;
  };
  struct Hash {
    using is_transparent = void;
    using is_avalanching = std::true_type;
    std::size_t operator()(const KeyQueue* queue) const { return queue->get_hash(); }
    std::size_t operator()(const Key& key) const { return key.hash; }
    std::size_t operator()(const ParkedKey& parked) const { return parked.hash; }
  };
  struct Equal {
    using is_transparent = void;
    const KeyTable* table;
    bool operator()(const KeyQueue* left, const KeyQueue* right) const { return left == right; }
    bool operator()(const ParkedKey& left, const ParkedKey& right) const { return left.number == right.number; }
    bool operator()(const Key& key, const KeyQueue* queue) const {
      return key.topic_index == queue->get_topic_index() && key.bytes == queue->get_key();
    }
    bool operator()(const Key& key, const ParkedKey& parked) const;
  };

  [[nodiscard]] Key make_key(std::uint32_t topic_index, std::string_view entry_key) const;
  [[nodiscard]] ledger::Entry decode_entry(std::string_view bytes) const;
  KeyQueue& get_or_create(const Key& key);
  KeyQueue& create_queue(std::uint32_t topic_index);
  KeyQueue& create_queue(const Key& key);

  const ledger::State& committed_;
  std::uint64_t seed_;
  std::vector<std::string> topics_;
  /// The first `used_count_` are in use.
  std::vector<std::unique_ptr<KeyQueue>> pool_;
  std::size_t used_count_ = 0;
  std::uint64_t next_serial_ = 0;
  boost::unordered_flat_set<KeyQueue*, Hash, Equal> by_key_{0, Hash{}, Equal{this}};
  boost::unordered_flat_set<ParkedKey, Hash, Equal> parked_keys_{0, Hash{}, Equal{this}};
  /// A null value is a resolved entry.
  boost::unordered_flat_map<ledger::SequenceNumber, KeyQueue*> by_number_;
  std::vector<ledger::SequenceNumber> empty_entries_;
  /// As in ledger::Standing.
  std::optional<Stamp> waits_ended_through_;
};

}  // namespace layby::subscription
