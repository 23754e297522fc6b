#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/options/command.hpp"

namespace layby::cli {

/// The scripts in packaging/completion call `layby --complete WORD...`.
inline constexpr std::string_view completion_option = "--complete";

struct Candidate {
  std::string word;
  std::string help;
};

/// Returns the completions of the last of `words`, which may be empty. A free-form value, such as a path, has none.
std::vector<Candidate> get_completions(const Command& root, std::span<const std::string> words);

}  // namespace layby::cli
