#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "ledger/publisher/entry_key.hpp"

namespace layby::ledger::publisher {

/// The resolutions and answers of an external ledger whose send failed. It does no I/O and is not thread-safe.
class RetryBuffer {
 public:
  explicit RetryBuffer(std::size_t capacity) : capacity_(capacity) {}

  /// Stores an undelivered resolution or answer. A delivered entry supersedes the stored resolutions of its key.
  /// Returns false if `message` was dropped because the buffer is full.
  bool record_result(OpsMessage message, bool delivered);
  [[nodiscard]] bool has_resolution(const EntryKey& key) const { return resolutions_.contains(key); }
  /// Empties the buffer. Resolutions come before answers.
  std::vector<OpsMessage> take_messages();

 private:
  std::size_t capacity_;
  std::multimap<EntryKey, OpsMessage> resolutions_;
  std::vector<OpsMessage> answers_;
};

}  // namespace layby::ledger::publisher
