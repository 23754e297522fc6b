#include "support/temp_directory.hpp"

#include <fstream>

#include "core/ids.hpp"

namespace layby::test {

std::string make_unique_name(std::string_view prefix) {
  return std::string{prefix} + "-" + core::generate_uuid().substr(0, 8);
}

TempDirectory::TempDirectory() : path_(std::filesystem::temp_directory_path() / make_unique_name("layby-test")) {
  std::filesystem::create_directory(path_);
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDirectory::write(std::string_view name, std::string_view content) const {
  std::ofstream{path_ / name, std::ios::binary} << content;
  return path_ / name;
}

}  // namespace layby::test
