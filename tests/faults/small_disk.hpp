#pragma once

#include <filesystem>

#include "support/temp_directory.hpp"

namespace layby::faults {

/// A real file system of 256 MiB that only this process and its children see. Make it before any thread starts.
class SmallDisk {
 public:
  SmallDisk();
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk();

  [[nodiscard]] const std::filesystem::path& path() const { return mount_point_.path(); }
  /// Takes up all the space that is left.
  void fill() const;
  void free() const;

 private:
  test::TempDirectory mount_point_;
};

}  // namespace layby::faults
