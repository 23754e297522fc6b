#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/descriptor.hpp"

namespace layby::cli {

/// Reads a file line by line, removing a byte order mark and the LF or CRLF terminators.
class LineReader {
 public:
  /// "-" is standard input. Throws ConfigError.
  LineReader(const std::filesystem::path& file, std::size_t max_line_bytes);

  /// The result is valid until the next call. Throws FormatError for UTF-16, a lone CR, or a line over
  /// `max_line_bytes`.
  std::optional<std::string_view> read_line();

  /// Returns the file's name and the number of the last requested line, for error messages.
  [[nodiscard]] std::string get_location() const;

 private:
  bool fill_buffer();

  std::string name_;
  core::Descriptor file_;
  std::size_t max_line_bytes_;
  std::string buffer_;
  std::size_t consumed_bytes_ = 0;
  std::size_t line_number_ = 0;
};

/// Returns a file's exact bytes. "-" is standard input. Throws ConfigError, also if the size exceeds `max_bytes`.
std::string read_file(const std::filesystem::path& file, std::size_t max_bytes);

/// Returns a settings file with LF line terminators. Throws ConfigError, also if it exceeds 1 MiB.
std::string read_settings_file(const std::filesystem::path& file);

}  // namespace layby::cli
