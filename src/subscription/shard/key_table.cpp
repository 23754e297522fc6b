#include "subscription/shard/key_table.hpp"

#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace layby::subscription {
namespace {

void end_handler_wait(ledger::Entry& entry) {
  if (entry.scheduled_retry_at) entry.next_retry_at = entry.last_failed_at;
}

}  // namespace

KeyTable::KeyTable(const ledger::State& committed, std::uint64_t seed)
    : committed_(committed), seed_(seed), waits_ended_through_(committed.lifecycle().waits_ended_through) {
  parked_keys_.reserve(committed.entries().size());
  for (const auto& [number, bytes] : committed.entries()) {
    const ledger::EntryHeader entry = ledger::decode_entry_header(bytes);
    if (entry.head == entry.tail) empty_entries_.push_back(number);
    if (entry.key) parked_keys_.insert({make_key(get_topic_index(entry.topic), *entry.key).hash, number});
  }
}

bool KeyTable::Equal::operator()(const Key& key, const ParkedKey& parked) const {
  if (key.hash != parked.hash) return false;
  const auto entry = table->committed_.find_entry_header(parked.number);
  return entry && entry->key == key.bytes && entry->topic == table->topics_[key.topic_index];
}

std::uint32_t KeyTable::get_topic_index(std::string_view name) {
  const auto index = static_cast<std::uint32_t>(std::ranges::find(topics_, name) - topics_.begin());
  if (index == topics_.size()) topics_.emplace_back(name);
  return index;
}

KeyTable::Key KeyTable::make_key(std::uint32_t topic_index, std::string_view entry_key) const {
  return {topic_index, entry_key, XXH3_64bits_withSeed(entry_key.data(), entry_key.size(), seed_ + topic_index)};
}

KeyQueue& KeyTable::get_or_create(std::uint32_t topic_index, std::optional<std::string_view> key) {
  if (!key) return create_queue(topic_index);
  if (key->size() <= ledger::max_entry_key_bytes) return get_or_create(make_key(topic_index, *key));
  return get_or_create(make_key(topic_index, ledger::make_entry_key(*key)));
}

KeyQueue& KeyTable::get_or_create(const Key& key) {
  if (const auto queue = by_key_.find(key); queue != by_key_.end()) return **queue;
  if (const auto parked = parked_keys_.find(key); parked != parked_keys_.end()) return *find_or_restore(parked->number);
  return create_queue(key);
}

bool KeyTable::has_open_call(std::uint32_t topic_index, std::string_view key) const {
  const auto queue = by_key_.find(make_key(topic_index, key));
  return queue != by_key_.end() && (*queue)->has_open_call();
}

KeyQueue* KeyTable::find_or_restore(ledger::SequenceNumber number) {
  if (const auto iterator = by_number_.find(number); iterator != by_number_.end()) return iterator->second;
  auto entry = find_committed_entry(number);
  if (!entry) return nullptr;

  const std::uint32_t topic_index = get_topic_index(entry->topic);
  KeyQueue& queue = entry->key ? create_queue(make_key(topic_index, *entry->key)) : create_queue(topic_index);
  queue.restore_entry(number, std::move(*entry));
  by_number_.emplace(number, &queue);
  return &queue;
}

std::optional<ledger::Entry> KeyTable::find_committed_entry(ledger::SequenceNumber number) const {
  return committed_.entries().find(number).transform([&](std::string_view bytes) { return decode_entry(bytes); });
}

ledger::Entry KeyTable::decode_entry(std::string_view bytes) const {
  ledger::Entry entry = ledger::decode_entry(bytes);
  if (entry.stamp <= waits_ended_through_) end_handler_wait(entry);
  return entry;
}

// Rewriting every entry could take many commits. Instead an entry's wait ends when it is decoded, and so before it can
// be written with a later stamp.
void KeyTable::end_waits(const Stamp& last_commit) {
  waits_ended_through_ = last_commit;
  for_each([](KeyQueue& queue) {
    if (queue.has_entry()) end_handler_wait(queue.edit_entry());
  });
}

bool KeyTable::is_parked(std::string_view entry_key) const {
  for (std::uint32_t topic_index = 0; topic_index < topics_.size(); ++topic_index) {
    const Key key = make_key(topic_index, entry_key);
    const auto queue = by_key_.find(key);
    if (queue != by_key_.end() ? (*queue)->has_entry() : parked_keys_.contains(key)) return true;
  }
  return false;
}

KeyQueue& KeyTable::create_queue(std::uint32_t topic_index) {
  if (used_count_ == pool_.size()) pool_.push_back(std::make_unique<KeyQueue>());
  KeyQueue& queue = *pool_[used_count_];
  queue.set_pool_index(used_count_++);
  queue.reset(topic_index, next_serial_++);
  return queue;
}

KeyQueue& KeyTable::create_queue(const Key& key) {
  KeyQueue& queue = create_queue(key.topic_index);
  queue.set_key(key.bytes, key.hash);
  by_key_.insert(&queue);
  return queue;
}

void KeyTable::release(KeyQueue& queue) {
  if (queue.has_key()) by_key_.erase(&queue);
  if (queue.has_entry()) {
    by_number_.erase(queue.get_number());
    queue.clear_entry();
  }
  if (const std::size_t index = queue.get_pool_index(); index != --used_count_) {
    std::swap(pool_[index], pool_[used_count_]);
    pool_[index]->set_pool_index(index);
  }
}

void KeyTable::add_entry(KeyQueue& queue, ledger::Entry entry) {
  entry.topic = get_topic_name(queue);
  entry.key = queue.get_entry_key();
  queue.set_entry(std::move(entry));
  by_number_[queue.get_number()] = &queue;
  if (queue.has_key()) parked_keys_.insert({queue.get_hash(), queue.get_number()});
}

void KeyTable::remove_entry(KeyQueue& queue) {
  by_number_[queue.get_number()] = nullptr;
  if (queue.has_key()) parked_keys_.erase(ParkedKey{queue.get_hash(), queue.get_number()});
  queue.clear_entry();
}

}  // namespace layby::subscription
