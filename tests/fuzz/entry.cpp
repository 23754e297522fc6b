// libFuzzer's entry points. If the last argument is a directory, it is the corpus, and gets the seeds.

#include <cstdint>
#include <filesystem>
#include <fstream>

#include "fuzz/target.hpp"

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : layby::fuzz::make_seeds()) {
    std::ofstream{corpus / ("seed-" + std::to_string(++number)), std::ios::binary} << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  layby::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
