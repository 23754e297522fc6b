#include "ops/leader/erasure/erasure_plan.hpp"

namespace layby::ops {

void ErasurePlan::add_records(std::vector<Record> records) {
  std::size_t byte_count = 0;
  for (const Record& record : records) byte_count += record.value ? record.value->size() : 0;
  add_step(
      [records = std::move(records), id = erasure_id_](Aggregate& aggregate) mutable {
        for (Record& record : records) aggregate.erasures().write_record(std::move(record), id);
      },
      byte_count);
}

bool ErasurePlan::apply_next(Aggregate& aggregate) {
  // These limits keep a transaction much shorter than a lease.
  constexpr std::size_t max_record_count = 2000;
  constexpr std::size_t max_byte_count = 4 * 1024 * 1024;
  const WriteBatch& batch = aggregate.get_batch();
  std::size_t byte_count = 0;
  for (std::size_t step_count = 0; !steps_.empty(); ++step_count) {
    const std::size_t record_count = batch.changes.size() + batch.erasure_records.size();
    if (step_count >= max_record_count || record_count >= max_record_count || byte_count >= max_byte_count)
      return false;
    auto& [step, step_bytes] = steps_.front();
    step(aggregate);
    byte_count += step_bytes;
    steps_.pop_front();
  }
  return true;
}

}  // namespace layby::ops
