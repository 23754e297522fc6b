#include "ops/view/log_applier.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ops/formats/formats.hpp"

namespace layby::ops {

/// Bounds how long one call of View::apply_records blocks queries.
constexpr std::size_t max_applied_records = 500;

void LogApplier::apply_records(const broker::Batch& batch) {
  const core::Lock lock{mutex_};
  const Offset position = view_.get_position();
  std::vector<LogRecord> records;
  for (const RecordView& record : batch.records) {
    if (record.offset < position) continue;
    try {
      if (!record.value) {
        records.emplace_back(std::string{record.key.value_or("")});
      } else if (auto change = decode_change(*record.value)) {
        records.emplace_back(std::move(*change));
      }
    } catch (const FormatError& error) {
      logger_.warning("ops ignores offset {} of {}, which it did not write: {}", record.offset, topic_, error.what());
    }
    if (records.size() == max_applied_records) view_.apply_records(std::exchange(records, {}), record.offset + 1);
  }
  if (batch.next_offset > position) view_.apply_records(records, batch.next_offset);
}

void LogApplier::apply_records(std::span<const LogRecord> records, std::span<const Offset> offsets) {
  const core::Lock lock{mutex_};
  const auto first_new =
      static_cast<std::size_t>(std::ranges::lower_bound(offsets, view_.get_position()) - offsets.begin());
  for (std::size_t start = first_new; start < records.size(); start += max_applied_records) {
    const std::size_t count = std::min(max_applied_records, records.size() - start);
    view_.apply_records(records.subspan(start, count), offsets[start + count - 1] + 1);
  }
}

}  // namespace layby::ops
