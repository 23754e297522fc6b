#include "broker/scan.hpp"

#include <algorithm>

#include "broker/partition_follower.hpp"

namespace layby::broker {

using namespace std::chrono_literals;

bool scan(Reader& reader, const TopicPartition& partition, Bounds range, const Visitor& visit,
          const std::stop_token& stop) {
  PartitionFollower follower{reader, partition, range.start};
  bool ended_early = false;
  const auto visit_batch = [&](const Batch& batch) {
    ended_early = !std::ranges::all_of(
        batch.records, [&](const RecordView& record) { return record.offset >= range.end || visit(record); });
  };
  while (follower.get_position() < range.end) {
    follower.read_batch(range.end, visit_batch, stop);
    if (ended_early || (stop.stop_requested() && follower.get_position() < range.end)) return false;
  }
  return true;
}

bool scan_all(Backend& backend, const TopicPartition& partition, const Visitor& visit, const std::stop_token& stop) {
  const Bounds range = backend.get_bounds(partition, Isolation::uncommitted);
  return range.start >= range.end ||
         scan(*backend.create_reader({.poll_timeout = 10ms}), partition, range, visit, stop);
}

std::vector<Bounds> coalesce_ranges(std::span<const Bounds> ranges) {
  constexpr Offset max_gap = 2000;
  std::vector<Bounds> merged;
  for (const Bounds& range : ranges) {
    if (!merged.empty() && range.start >= merged.back().start && range.start - merged.back().end < max_gap) {
      merged.back().end = std::max(merged.back().end, range.end);
    } else {
      merged.push_back(range);
    }
  }
  return merged;
}

}  // namespace layby::broker
