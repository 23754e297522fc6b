#pragma once

#include <string_view>

#include "cli/options/parser.hpp"

namespace layby::cli {

inline constexpr std::string_view config_option = "--config";

/// Sets each option of the selected command from the command line, or else the environment, or else the file that the
/// root's `config_option` names. Throws ConfigError, which names the source of the invalid value.
void resolve_option_values(const CommandLine& line);

}  // namespace layby::cli
