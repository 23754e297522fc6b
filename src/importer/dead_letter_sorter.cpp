#include "importer/dead_letter_sorter.hpp"

#include <format>

#include "ledger/packing.hpp"

namespace layby::importer {
namespace {

constexpr std::size_t max_batch_letters = 2000;
constexpr std::size_t max_batch_bytes = 1 << 20;

}  // namespace

DeadLetterSorter::DeadLetterSorter()
    : file_(
          "CREATE TABLE letters (round INTEGER, topic TEXT, source_partition INTEGER, source_offset INTEGER, bytes "
          "BLOB, "
          "UNIQUE (round, topic, source_partition, source_offset))",
          16'384) {}

bool DeadLetterSorter::add_letter(int round, const ledger::PartitionOffset& source,
                                  const ledger::DeadLetter& letter) try {
  const std::string bytes = file_.encrypt(ledger::pack(letter.record, letter.reason, letter.failed_at));
  if (file_.get_database()
          .query("SELECT 1 FROM letters WHERE (round, topic, source_partition, source_offset) = (?, ?, ?, ?)", round,
                 source.topic, source.partition, source.offset)
          .step()) {
    return false;
  }
  file_.get_database().execute("INSERT INTO letters VALUES (?, ?, ?, ?, ?)", round, source.topic, source.partition,
                               source.offset, core::sqlite::Blob{bytes});
  return true;
} catch (const core::sqlite::SqliteError& failure) {
  throw Error(std::format(
      "cannot write the temporary file for sorting ({}): nothing was imported; free space in TMPDIR, or point it at a "
      "larger disk",
      failure.what()));
}

std::optional<ledger::PartitionOffset> DeadLetterSorter::fill_batch(int round, ledger::ImportBatch& batch) {
  std::optional<ledger::PartitionOffset> last = batch.previous_position;
  // No topic has an empty name.
  const ledger::PartitionOffset after = last.value_or(ledger::PartitionOffset{});
  auto rows = file_.get_database().query(
      "SELECT topic, source_partition, source_offset, bytes FROM letters WHERE round = ? AND (topic, source_partition, "
      "source_offset) > (?, ?, ?) "
      "ORDER BY topic, source_partition, source_offset",
      round, after.topic, after.partition, after.offset);
  for (std::size_t size = 0; rows.step();) {
    if (batch.dead_letters.size() == max_batch_letters || size >= max_batch_bytes) return last;
    last = {std::string{rows.get_bytes(0)}, static_cast<Partition>(rows.get_integer(1)), rows.get_integer(2)};
    const std::string bytes = file_.decrypt(rows.get_bytes(3));
    size += bytes.size();
    ledger::Unpacker unpacker{bytes, "a sorted letter"};
    batch.dead_letters.push_back({unpacker.read<std::string>(), unpacker.read<std::string>(), unpacker.read<Time>()});
  }
  batch.ends_round = true;
  return last;
}

}  // namespace layby::importer
