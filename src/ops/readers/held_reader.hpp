#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "core/sqlite.hpp"
#include "layby/ledger.hpp"
#include "ops/readers/timed_mutex.hpp"

namespace layby::ops {

/// Reads held records on demand. It indexes a held partition's offsets on first use, in a temporary file that holds no
/// payload. Thread-safe.
class HeldReader {
 public:
  explicit HeldReader(broker::Backend& backend);

  /// The entry's records with indexes in [`from`, `to`), without drained ones, up to about 4 MiB. None if the index is
  /// still being built: call it again. Throws BrokerError.
  std::optional<std::map<std::uint64_t, Record>> read_records(const ParkedView& view, std::uint64_t from,
                                                              std::uint64_t to, const std::stop_token& stop);

 private:
  struct IndexState {
    std::int64_t number = 0;
    std::string topic_id{};
    Offset next = 0;
  };

  IndexState& get_index_state(const broker::TopicPartition& partition, const std::string& topic_id)
      LAYBY_REQUIRES(mutex_);
  bool update_index(const broker::TopicPartition& partition, IndexState& state, const std::stop_token& stop)
      LAYBY_REQUIRES(mutex_);
  void index_record(std::int64_t partition, const RecordView& record) LAYBY_REQUIRES(mutex_);

  broker::Backend& backend_;
  TimedMutex mutex_;
  core::sqlite::Database database_ LAYBY_GUARDED_BY(mutex_);
  std::map<broker::TopicPartition, IndexState> partitions_ LAYBY_GUARDED_BY(mutex_);
  std::unique_ptr<broker::Reader> reader_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::ops
