#include "subscription/shard/record_store.hpp"

#include <algorithm>
#include <format>
#include <utility>
#include <vector>

#include <boost/container_hash/hash.hpp>

#include "core/assert.hpp"

namespace layby::subscription {
namespace {

std::int64_t get_entry_number(const ledger::HeldRecordId& slot) { return static_cast<std::int64_t>(slot.parking); }
std::int64_t get_record_index(const ledger::HeldRecordId& slot) { return static_cast<std::int64_t>(slot.index); }

}  // namespace

std::size_t RecordStore::Hash::operator()(const ledger::HeldRecordId& slot) const {
  return boost::hash_value(std::pair{get_entry_number(slot), get_record_index(slot)});
}

void RecordStore::put(const ledger::HeldRecordId& slot, std::string_view bytes) {
  if (memory_.size() + bytes.size() > max_memory_bytes_) reclaim_memory();
  const bool inserted = extents_.emplace(slot, Extent{memory_.size(), bytes.size()}).second;
  LAYBY_ASSERT(inserted);
  memory_ += bytes;
}

std::optional<std::string> RecordStore::get(const ledger::HeldRecordId& slot) {
  if (const auto iterator = extents_.find(slot); iterator != extents_.end()) {
    return memory_.substr(iterator->second.start, iterator->second.size);
  }
  if (!file_) return std::nullopt;
  auto rows = file_->get_database().query("SELECT bytes FROM records WHERE parking = ? AND position = ?",
                                          get_entry_number(slot), get_record_index(slot));
  if (!rows.step()) return std::nullopt;
  return file_->decrypt(rows.get_bytes(0));
}

void RecordStore::erase(const ledger::HeldRecordId& slot) {
  if (const auto iterator = extents_.find(slot); iterator != extents_.end()) {
    gap_bytes_ += iterator->second.size;
    extents_.erase(iterator);
  } else if (--spilled_count_ == 0) {
    file_.reset();
  } else {
    file_->get_database().execute("DELETE FROM records WHERE parking = ? AND position = ?", get_entry_number(slot),
                                  get_record_index(slot));
  }
}

void RecordStore::reclaim_memory() {
  gap_bytes_ >= memory_.size() / 2 ? compact_memory() : spill();
  gap_bytes_ = 0;
}

void RecordStore::compact_memory() {
  std::string compacted;
  for (auto& [slot, extent] : extents_) {
    const std::size_t start = std::exchange(extent.start, compacted.size());
    compacted.append(memory_, start, extent.size);
  }
  memory_.swap(compacted);
}

void RecordStore::spill() {
  // In the order of the file's index, so that each of its pages is visited once.
  std::vector<std::pair<ledger::HeldRecordId, Extent>> records{extents_.begin(), extents_.end()};
  std::ranges::sort(records, {}, &std::pair<ledger::HeldRecordId, Extent>::first);
  try {
    if (!file_) {
      file_.emplace("CREATE TABLE records (parking INTEGER, position INTEGER, bytes BLOB, UNIQUE (parking, position))",
                    2048);
    }
    for (const auto& [slot, extent] : records) {
      const std::string bytes = file_->encrypt(std::string_view{memory_}.substr(extent.start, extent.size));
      file_->get_database().execute("INSERT INTO records VALUES (?, ?, ?)", get_entry_number(slot),
                                    get_record_index(slot), core::sqlite::Blob{bytes});
    }
  } catch (const core::sqlite::SqliteError& failure) {
    throw TempFileError(
        std::format("cannot write the temporary file for held records ({}): free space in TMPDIR, or point "
                    "it at a larger disk",
                    failure.what()));
  }
  spilled_count_ += records.size();
  extents_.clear();
  memory_.clear();
  if (memory_.capacity() > 2 * max_memory_bytes_) memory_.shrink_to_fit();
}

}  // namespace layby::subscription
