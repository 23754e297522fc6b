#pragma once

#include <array>
#include <cerrno>
#include <string_view>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/descriptor.hpp"

namespace layby::handlers {

using core::Descriptor;

/// Returns `result`, or throws std::system_error with errno if it is negative.
template <class Number>
Number check_syscall(Number result, const char* name) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), name);
  return result;
}

struct Pipe {
  Descriptor read;
  Descriptor write;
};

inline Pipe make_pipe() {
  std::array<int, 2> ends{};
  check_syscall(pipe2(ends.data(), O_CLOEXEC), "pipe");
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

/// An anonymous in-memory file that holds `bytes`, positioned at its start.
inline Descriptor create_memory_file(std::string_view bytes) {
  Descriptor file{check_syscall(memfd_create("layby-record", MFD_CLOEXEC), "memfd_create")};
  for (std::size_t offset = 0; offset < bytes.size();) {
    offset += check_syscall(
        pwrite(file.get(), bytes.data() + offset, bytes.size() - offset, static_cast<off_t>(offset)), "write");
  }
  return file;
}

}  // namespace layby::handlers
