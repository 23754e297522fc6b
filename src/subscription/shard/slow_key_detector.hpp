#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "layby/ledger.hpp"
#include "subscription/shard/key_table.hpp"

namespace layby::subscription {

/// Finds the keys that have had unfinished records for several seconds without parking. It samples the KeyTable's
/// serial number, so that a successful call stores no time. Guarded by the shard's lock.
class SlowKeyDetector {
 public:
  void record_sample(Time now, const KeyTable& keys);
  /// Never reports this key again, so that the next summary does not undo its erasure.
  void suppress_key(std::string_view entry_key);
  /// The few keys with the most unfinished records, in descending order.
  [[nodiscard]] std::vector<SlowKey> find_slow_keys(const KeyTable& keys) const;

 private:
  Time sampled_at_{};
  std::uint64_t sampled_serial_ = 0;
  /// Queues with a lower serial number are slow.
  std::uint64_t slow_serial_limit_ = 0;
  std::set<std::size_t> suppressed_hashes_;
};

}  // namespace layby::subscription
