#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/spill_file.hpp"
#include "layby/error.hpp"
#include "ledger/held.hpp"

namespace layby::subscription {

/// A file in TMPDIR cannot be written.
class TempFileError : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::temp_file; }
};

/// A shard's copies of held and unfinished records: the newest in memory, the rest in an encrypted temporary file
/// that nothing depends on after a restart. Throws TempFileError if that file cannot be written. Guarded by the shard's
/// lock.
class RecordStore {
 public:
  explicit RecordStore(std::size_t max_memory_bytes) : max_memory_bytes_(max_memory_bytes) {}

  void put(const ledger::HeldRecordId& slot, std::string_view bytes);
  [[nodiscard]] std::optional<std::string> get(const ledger::HeldRecordId& slot);
  void erase(const ledger::HeldRecordId& slot);

 private:
  struct Extent {
    std::size_t start;
    std::size_t size;
  };
  struct Hash {
    std::size_t operator()(const ledger::HeldRecordId& slot) const;
  };

  void reclaim_memory();
  void compact_memory();
  void spill();

  std::size_t max_memory_bytes_;
  /// The concatenated records in memory, with gaps where records were erased.
  std::string memory_;
  std::size_t gap_bytes_ = 0;
  boost::unordered_flat_map<ledger::HeldRecordId, Extent, Hash> extents_;
  std::optional<core::SpillFile> file_;
  std::size_t spilled_count_ = 0;
};

}  // namespace layby::subscription
