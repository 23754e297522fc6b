#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "broker/embedded/chunk.hpp"
#include "layby/record.hpp"

namespace layby::cli {

/// Buffers records in order with bounded memory: full chunks are spilled to an unlinked temporary file.
class Spool {
 public:
  /// Throws Error if the temporary file cannot be written.
  void append_record(const Record& record);

  /// Calls `consume` for each chunk in order. The records get `topic` and have no timestamp.
  void drain(const std::string& topic, bool keep_partitions,
             const std::function<void(std::span<const Record>)>& consume);

 private:
  struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void spill_chunk();

  broker::embedded::Chunk current_chunk_;
  std::unique_ptr<std::FILE, FileCloser> file_;
  std::vector<std::size_t> spilled_sizes_;
};

}  // namespace layby::cli
