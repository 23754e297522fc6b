#pragma once

#include <string>
#include <vector>

#include "layby/broker.hpp"

namespace layby::cli {

struct KcatFile {
  KafkaSettings settings;
  /// The line number of each of `settings`.
  std::vector<int> line_numbers;
};

/// Parses name=value lines as kcat does. Throws ConfigError, which names `file_name` and the line number but never
/// quotes the line.
KcatFile parse_kcat_file(const std::string& text, const std::string& file_name);

}  // namespace layby::cli
