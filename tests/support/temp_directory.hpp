#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace layby::test {

/// `prefix` and a random suffix, so that tests can share one broker.
std::string make_unique_name(std::string_view prefix);

/// An empty directory that the destructor removes.
class TempDirectory {
 public:
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Makes a file in the directory and returns its path.
  [[nodiscard]] std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace layby::test
