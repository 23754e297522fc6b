#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "cli/io/partial_file.hpp"

namespace layby::cli {

/// The file to which `layby retire` saves held records. It has mode 0600, gets its path only after it has been synced
/// and verified, and never replaces another file. For one thread. Every method throws Error.
class ExportFile {
 public:
  explicit ExportFile(const std::filesystem::path& path);

  /// `line` is a record in the input format of `layby produce --json`, without a line terminator.
  void append_line(std::string_view line);
  /// Also succeeds if the path exists and has exactly the appended records.
  void commit();

 private:
  void flush_buffer();

  std::filesystem::path path_;
  PartialFile file_;
  std::string buffer_;
  /// The chained SHA-256 of the appended lines.
  std::string digest_;
};

}  // namespace layby::cli
