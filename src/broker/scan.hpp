#pragma once

#include <functional>
#include <stop_token>

#include "broker/backend.hpp"

namespace layby::broker {

/// Returns false to end the scan early.
using Visitor = std::function<bool(const RecordView&)>;

/// Visits the records in `range`, waiting for open transactions below its end. Returns false if the visitor or
/// `stop` ended it early. Throws BrokerError after 90 s without progress, so a partial read never returns true.
bool scan(Reader& reader, const TopicPartition& partition, Bounds range, const Visitor& visit,
          const std::stop_token& stop = {});

/// Visits every committed record up to the high watermark, and so all that was committed before the call.
bool scan_all(Backend& backend, const TopicPartition& partition, const Visitor& visit,
              const std::stop_token& stop = {});

/// Merges each range into its predecessor if they overlap or the gap is small, which is faster than a new fetch.
std::vector<Bounds> coalesce_ranges(std::span<const Bounds> ranges);

}  // namespace layby::broker
