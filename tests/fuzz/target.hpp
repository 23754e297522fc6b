#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What each fuzzer defines.
namespace layby::fuzz {

/// Good inputs to start from.
std::vector<std::string> make_seeds();

/// A crash or an exception is a finding.
void try_input(std::string_view input);

}  // namespace layby::fuzz
