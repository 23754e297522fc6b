#include "cli/io/spool.hpp"

#include <cerrno>
#include <filesystem>
#include <format>
#include <system_error>

#include <unistd.h>

#include "layby/error.hpp"

namespace layby::cli {
namespace {

[[noreturn]] void throw_spool_error() {
  throw Error(std::format("cannot spool the input to a temporary file: {}; set TMPDIR to a directory with enough space",
                          std::generic_category().message(errno)));
}

}  // namespace

void Spool::append_record(const Record& record) {
  constexpr std::size_t max_chunk_bytes = 4 * 1024 * 1024;
  constexpr std::size_t max_chunk_records = 20'000;
  // The offset field holds the partition plus one, or 0 for none.
  current_chunk_.add(record, Offset{record.partition.value_or(-1)} + 1, Time{});
  if (current_chunk_.bytes.size() >= max_chunk_bytes || current_chunk_.count >= max_chunk_records) spill_chunk();
}

void Spool::spill_chunk() {
  if (!file_) {
    std::string name = std::filesystem::temp_directory_path() / "layby-produce-XXXXXX";
    const int descriptor = mkstemp(name.data());
    if (descriptor < 0) throw_spool_error();
    unlink(name.c_str());
    file_.reset(fdopen(descriptor, "w+"));
  }
  if (!file_ || std::fwrite(current_chunk_.bytes.data(), current_chunk_.bytes.size(), 1, file_.get()) != 1)
    throw_spool_error();
  spilled_sizes_.push_back(current_chunk_.bytes.size());
  current_chunk_ = {};
}

void Spool::drain(const std::string& topic, bool keep_partitions,
                  const std::function<void(std::span<const Record>)>& consume) {
  broker::embedded::ChunkView view;
  std::vector<Record> records;
  const auto decode_and_consume = [&](std::string_view bytes) {
    records.clear();
    for (const RecordView& stored : view.decode(bytes)) {
      Record& record = records.emplace_back(stored.copy(topic, static_cast<Partition>(stored.offset - 1)));
      if (stored.offset == 0 || !keep_partitions) record.partition.reset();
      record.timestamp.reset();
    }
    consume(records);
  };

  if (file_ && std::fseek(file_.get(), 0, SEEK_SET) != 0) throw_spool_error();
  std::string bytes;
  for (const std::size_t size : spilled_sizes_) {
    bytes.resize(size);
    if (std::fread(bytes.data(), size, 1, file_.get()) != 1) throw_spool_error();
    decode_and_consume(bytes);
  }
  if (current_chunk_.count > 0) decode_and_consume(current_chunk_.bytes);
}

}  // namespace layby::cli
