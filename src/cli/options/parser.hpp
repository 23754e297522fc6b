#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/command.hpp"

/// The only user of CLI11, whose headers are slow to compile.
namespace layby::cli {

struct CommandLine {
  /// The commands from the root to the selected one.
  std::vector<const Command*> path;
  std::map<const Option*, std::vector<std::string>> values;
};

/// Returns nothing if it has printed the help or the version instead. Throws ConfigError.
std::optional<CommandLine> parse_command_line(const Command& root, std::vector<std::string> arguments);

}  // namespace layby::cli
