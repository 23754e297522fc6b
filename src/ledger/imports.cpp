#include "ledger/imports.hpp"

#include <boost/describe/class.hpp>

#include "ledger/held.hpp"
#include "ledger/packing.hpp"

namespace layby::ledger {

BOOST_DESCRIBE_STRUCT(ImportProgress, (), (completed_offsets, target_offsets, last_position))
BOOST_DESCRIBE_STRUCT(DeadLetter, (), (record, reason, failed_at))
BOOST_DESCRIBE_STRUCT(ImportBatch, (),
                      (topic_id, start_offsets, end_offsets, previous_position, dead_letters, ends_round))

std::string encode(const ImportProgress& progress) { return pack(progress); }
std::string encode(const ImportBatch& batch) { return pack(batch); }

ImportProgress decode_import_progress(std::string_view bytes) {
  return unpack<ImportProgress>(bytes, "an import's progress");
}

ImportBatch decode_import_batch(std::string_view bytes) {
  auto batch = unpack<ImportBatch>(bytes, "a parcel of imported records");
  // Validates each record now, so that a corrupt one cannot fail a partly applied batch.
  for (const DeadLetter& letter : batch.dead_letters) const HeldRecord validated{letter.record};
  return batch;
}

}  // namespace layby::ledger
