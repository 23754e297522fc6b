#pragma once

#include <array>
#include <cstdlib>
#include <string>

#include <fcntl.h>

#include "core/descriptor.hpp"

namespace layby::test {

/// A pseudo-terminal, for a program's output.
class Terminal {
 public:
  Terminal() { unlockpt(master_.get()); }

  /// The file to write to.
  [[nodiscard]] std::string path() const {
    std::array<char, 64> name{};
    ptsname_r(master_.get(), name.data(), name.size());
    return name.data();
  }

  /// Without its line end.
  [[nodiscard]] std::string read_line() const {
    std::string line;
    for (char next = 0; read(master_.get(), &next, 1) == 1 && next != '\n';) line += next;
    if (line.ends_with('\r')) line.pop_back();
    return line;
  }

 private:
  core::Descriptor master_{posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
};

}  // namespace layby::test
