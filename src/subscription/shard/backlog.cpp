#include "subscription/shard/backlog.hpp"

#include <memory>

#include "core/assert.hpp"
#include "ledger/chunks.hpp"

namespace layby::subscription {

Backlog::Backlog(PartitionSet& intake, const Limits& limits, Origin origin, broker::TopicPartition held_partition,
                 ledger::SequenceNumber next_number)
    : intake_(intake),
      limits_(limits),
      origin_(std::move(origin)),
      held_partition_(std::move(held_partition)),
      next_number_(std::to_underlying(next_number)),
      store_(limits.max_memory_bytes) {}

bool Backlog::push_stored_record(KeyQueue& queue, PartitionReader& source, const RecordView& record) {
  if (buffered_bytes_ > limits_.max_buffered_bytes && queue.get_buffered_bytes() > limits_.max_buffered_bytes_per_key) {
    source.defer_key(record);
    queue.set_deferred_in_source(true);
    return false;
  }
  queue.push_stored(source, record.offset, store_record(queue, queue.get_tail(), source.get_origin(), record));
  return true;
}

std::size_t Backlog::store_record(KeyQueue& queue, std::uint64_t index, const Origin& origin,
                                  const RecordView& record) {
  ensure_number(queue);
  const std::string encoded_record = ledger::encode_held(origin, record);
  store_.put(queue.get_slot(index), encoded_record);
  buffered_bytes_ += encoded_record.size();
  return encoded_record.size();
}

bool Backlog::load_stored_head(KeyQueue& queue) {
  auto encoded_record = store_.get(queue.get_slot(queue.get_head()));
  if (!encoded_record) return false;
  const std::size_t stored_bytes = encoded_record->size();
  const auto held = std::make_shared<ledger::HeldRecord>(std::move(*encoded_record));
  held->origin.role = origin_.role;
  held->origin.term = origin_.term;
  queue.load_head(held->record(), {held, &held->origin}, stored_bytes, held->imported && held->imported->park_reason);
  return true;
}

void Backlog::store_head(KeyQueue& queue) {
  if (!queue.is_head_loaded() || queue.get_head_bytes() > 0) return;
  const Delivery& head = queue.get_head_record();
  queue.mark_head_stored(store_record(queue, queue.get_head(), head.origin(), head.record()));
}

void Backlog::finish_head(KeyQueue& queue) {
  queue.reset_attempts();
  if (queue.has_held_records()) return delete_held_head(queue);
  if (queue.get_head_bytes() > 0) store_.erase(queue.get_slot(queue.get_head()));
  finish_record(queue, queue.get_head_record().partition(), queue.get_head_record().offset(), queue.get_head_bytes());
  queue.pop_head();
}

void Backlog::delete_held_head(KeyQueue& queue) {
  const ledger::HeldRecordId slot = queue.get_slot(queue.get_head());
  store_.erase(slot);
  tombstones_.emplace_back(slot, queue.get_head_bytes());
  queue.pop_head();
}

std::size_t Backlog::replace_head(KeyQueue& queue, std::string_view value, const std::string& correction_tag,
                                  std::vector<Record>& records) {
  Origin origin = queue.get_head_record().origin();
  origin.correction = correction_tag;
  RecordView record = queue.get_head_record().record();
  record.value = value;
  const std::string encoded_record = ledger::encode_held(origin, record);

  // The original may have more chunks than the corrected record.
  const ledger::HeldRecordId slot = queue.get_slot(queue.get_head());
  ledger::append_tombstones(records, held_partition_, ledger::format_held_name(slot), queue.get_head_bytes());
  store_.erase(slot);
  queue.unload_head();
  queue.reset_attempts();
  return hold_record(slot, encoded_record, records);
}

std::size_t Backlog::hold_next_record(KeyQueue& queue, std::vector<Record>& records) {
  const ledger::HeldRecordId slot = queue.get_slot(queue.get_held_tail());
  const auto encoded_record = store_.get(slot);
  LAYBY_ASSERT(encoded_record);
  const auto [partition, offset] = ledger::decode_held_position(*encoded_record);
  ledger::append_chunks(records, held_partition_, ledger::format_held_name(slot), *encoded_record);
  finish_record(queue, partition, offset, encoded_record->size());
  return encoded_record->size();
}

std::size_t Backlog::hold_record(const ledger::HeldRecordId& slot, std::string_view encoded_record,
                                 std::vector<Record>& records) {
  ledger::append_chunks(records, held_partition_, ledger::format_held_name(slot), encoded_record);
  store_.put(slot, encoded_record);
  return encoded_record.size();
}

void Backlog::finish_record(KeyQueue& queue, Partition partition, Offset offset, std::size_t stored_bytes) {
  buffered_bytes_ -= stored_bytes;
  if (queue.finish_record(partition, offset, stored_bytes)) intake_.request_replay(queue);
}

void Backlog::write_tombstones(std::vector<Record>& records) {
  for (const auto& [slot, size] : tombstones_) {
    ledger::append_tombstones(records, held_partition_, ledger::format_held_name(slot), size);
  }
  tombstones_.clear();
}

}  // namespace layby::subscription
