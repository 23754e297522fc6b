#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

#include "broker/scan.hpp"
#include "core/sqlite.hpp"

namespace layby::ops {

/// How long a request waits for a reader before it gets status 503.
inline constexpr Duration reader_timeout = std::chrono::seconds{3};

/// Calls `index_record` for the records of `range` from `next_offset` on, in one transaction, and advances
/// `next_offset`. Returns false if stopped, or after `reader_timeout`.
inline bool index_range(broker::Reader& reader, const broker::TopicPartition& partition, broker::Bounds range,
                        Offset& next_offset, core::sqlite::Database& database,
                        const std::function<void(const RecordView&)>& index_record, const std::stop_token& stop) {
  range.start = std::max(range.start, next_offset);
  const auto deadline = std::chrono::steady_clock::now() + reader_timeout;
  Offset position = range.start;
  core::sqlite::Transaction transaction{database, core::sqlite::Transaction::Mode::write};
  const auto visit_record = [&](const RecordView& record) {
    index_record(record);
    position = record.offset + 1;
    return std::chrono::steady_clock::now() < deadline;
  };
  const bool is_complete = broker::scan(reader, partition, range, visit_record, stop);
  transaction.commit();
  next_offset = is_complete ? std::max(position, range.end) : position;
  return is_complete;
}

}  // namespace layby::ops
