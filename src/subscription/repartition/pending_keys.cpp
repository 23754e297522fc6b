#include "subscription/repartition/pending_keys.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <limits>
#include <tuple>
#include <utility>

namespace layby::subscription {
namespace {

auto get_sort_key(const PendingRecord& record) {
  return std::tuple{record.key_hash, record.rank.partition, record.rank.offset};
}

ledger::RecordRank get_max_rank(std::span<const PendingRecord> records) {
  return records.empty() ? ledger::RecordRank{} : std::ranges::max(records, {}, &PendingRecord::rank).rank;
}

}  // namespace

PendingKeys::PendingKeys(int shard_count, std::vector<KeyHead> entries, std::span<const PartitionScan> scans,
                         std::vector<ledger::SequenceNumber> entry_limits, std::vector<Offset> final_offsets)
    : heads_(std::move(entries)), entry_limits_(std::move(entry_limits)), final_offsets_(std::move(final_offsets)) {
  const ledger::ShardMap shard_map{shard_count};
  for (Partition partition = 0; std::cmp_less(partition, scans.size()); ++partition) {
    const PartitionScan& scan = scans[partition];
    if (scan.truncated)
      frontiers_.push_back({.shard = shard_map.get_shard(partition), .rank = get_max_rank(scan.records)});
  }
  add_records(scans, shard_map);

  // An entry holds its key's first record in that shard, whatever the ranks of the later ones are.
  std::ranges::sort(heads_, {},
                    [](const KeyHead& head) { return std::tuple{head.key_hash, head.shard, !head.parked, head.rank}; });
  const auto duplicates =
      std::ranges::unique(heads_, {}, [](const KeyHead& head) { return std::pair{head.key_hash, head.shard}; });
  heads_.erase(duplicates.begin(), duplicates.end());
}

void PendingKeys::add_records(std::span<const PartitionScan> scans, ledger::ShardMap shard_map) {
  const auto min_frontier = std::ranges::min_element(frontiers_, {}, &KeyHead::rank);
  for (const PartitionScan& scan : scans) {
    records_.insert(records_.end(), scan.records.begin(), scan.records.end());
    // The cut follows the last record under the frontier, so that a timestamp in the future does not block the rest.
    auto cut = scan.records.end();
    while (min_frontier != frontiers_.end() && cut != scan.records.begin() &&
           std::prev(cut)->rank > min_frontier->rank) {
      --cut;
    }
    const bool is_cut = cut != scan.records.end();
    covered_ends_.push_back(is_cut ? std::min(cut->rank.offset, scan.verified_end) : scan.verified_end);
    cut_offsets_.push_back(is_cut ? cut->rank.offset : std::numeric_limits<Offset>::max());
  }
  std::ranges::sort(records_, {}, get_sort_key);

  const PendingRecord* previous = nullptr;
  for (const PendingRecord& record : records_) {
    if (previous == nullptr || previous->key_hash != record.key_hash ||
        previous->rank.partition != record.rank.partition) {
      heads_.push_back(
          {.key_hash = record.key_hash, .shard = shard_map.get_shard(record.rank.partition), .rank = record.rank});
    }
    previous = &record;
  }
}

const KeyHead* PendingKeys::find_predecessor(Partition shard, std::uint64_t key_hash,
                                             const ledger::RecordRank& rank) const {
  const auto precedes = [&](const KeyHead& head) { return head.shard != shard && head.rank < rank; };
  const auto heads = std::ranges::equal_range(heads_, key_hash, {}, &KeyHead::key_hash);
  if (const auto head = std::ranges::find_if(heads, precedes); head != heads.end()) return &*head;
  const auto frontier = std::ranges::find_if(frontiers_, precedes);
  return frontier == frontiers_.end() ? nullptr : &*frontier;
}

const PendingRecord* PendingKeys::find_record(std::uint64_t key_hash, Partition partition, Offset from) const {
  const auto record = std::ranges::lower_bound(records_, std::tuple{key_hash, partition, from}, {}, get_sort_key);
  if (record == records_.end() || record->key_hash != key_hash || record->rank.partition != partition) return nullptr;
  return record->rank.offset < cut_offsets_[partition] ? &*record : nullptr;
}

bool PendingKeys::covers(Partition partition, Offset offset) const {
  return std::cmp_less(partition, covered_ends_.size()) && offset < covered_ends_[partition];
}

bool PendingKeys::has_heads_outside(Partition shard) const {
  return std::ranges::any_of(heads_, [&](const KeyHead& head) { return head.shard != shard; });
}

}  // namespace layby::subscription
