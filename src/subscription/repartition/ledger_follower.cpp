#include "subscription/repartition/ledger_follower.hpp"

#include <string_view>
#include <utility>

#include "ledger/record_decoder.hpp"
#include "subscription/repartition/ranking.hpp"

namespace layby::subscription {

LedgerFollower::LedgerFollower(broker::Reader& reader, const broker::TopicPartition& partition, broker::Bounds bounds,
                               std::string source_topic, std::function<void()> on_ready)
    : shard_(partition.partition),
      source_topic_(std::move(source_topic)),
      initial_end_(bounds.end),
      follower_(reader, partition, bounds.start, std::move(on_ready)) {}

void LedgerFollower::poll() {
  follower_.drain_records([this](const RecordView& record) { apply_record(record); });
}

void LedgerFollower::apply_record(const RecordView& record) {
  ledger::LedgerRecord decoded = ledger::decode_record(record);
  if (auto* checkpoint = std::get_if<ledger::Checkpoint>(&decoded)) checkpoint_ = std::move(*checkpoint);
  const auto* entry = std::get_if<ledger::EntryRecord>(&decoded);
  if (entry == nullptr) return;
  if (entry->value) {
    apply_entry(entry->number, entry->decode());
  } else {
    entries_version_ += entries_.erase(entry->number);
  }
}

void LedgerFollower::apply_entry(ledger::SequenceNumber number, const ledger::Entry& entry) {
  if (entry.topic != source_topic_ || !entry.key) return;
  const ParkedKey parked{hash_fingerprint(ledger::compute_fingerprint(*entry.key)), entry.waiting_rank};
  if (std::exchange(entries_[number], parked) != parked) ++entries_version_;
}

void LedgerFollower::append_heads(std::vector<KeyHead>& heads, ledger::SequenceNumber limit) const {
  for (const auto& [number, parked] : entries_) {
    if (number >= limit) break;
    heads.push_back({.key_hash = parked.key_hash, .shard = shard_, .parked = true, .rank = parked.waiting_rank});
  }
}

}  // namespace layby::subscription
