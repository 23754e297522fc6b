#include "subscription/shard/held_record_loader.hpp"

#include <string>

#include "ledger/held.hpp"

namespace layby::subscription {

void HeldRecordLoader::load_record(const ledger::HeldRecordId& slot, std::string_view encoded_record) {
  const auto header = committed_.find_entry_header(slot.parking);
  if (!header || slot.index < header->head || slot.index >= header->tail) return;
  if (slot.index == header->head && is_replaced(slot, encoded_record)) return;
  backlog_.add_held_record(slot, encoded_record);
  --unloaded_count_;

  const KeyQueue* queue = keys_.find_restored(slot.parking);
  if (slot.index != (queue != nullptr ? queue->get_head() : header->head)) return;
  const ledger::Entry entry = queue != nullptr ? queue->get_entry() : *keys_.find_committed_entry(slot.parking);
  scheduler_.schedule_entry(entry, slot.parking);
  if (entry.unsorted) sorter_.defer_sort(slot.parking);
  // A skip and a sort make no call, so they proceed during a pause or an outage too.
  if (entry.pending_removal || entry.sort_range) {
    changes_.mark_dirty(*keys_.find_or_restore(slot.parking), CommitUrgency::immediate);
  }
}

// Until compaction, the topic also has the originals of a replaced record.
bool HeldRecordLoader::is_replaced(const ledger::HeldRecordId& slot, std::string_view encoded_record) const {
  const ledger::Correction correction = committed_.find_entry(slot.parking)->correction;
  return slot.index == correction.index &&
         ledger::HeldRecord{std::string{encoded_record}}.origin.correction != correction.tag;
}

void HeldRecordLoader::finish_loading() {
  loading_ = false;
  if (unloaded_count_ > 0) changes_.mark_summary_changed();
  sorter_.finish_loading();
}

}  // namespace layby::subscription
