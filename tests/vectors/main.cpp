// Runs a JSON file of cases that other clients of the election protocol agree on.
#include <format>
#include <fstream>
#include <print>
#include <stdexcept>
#include <string>

#include <boost/json/parse.hpp>

#include "core/text.hpp"
#include "vectors/sections.hpp"

namespace {

class VectorRunner {
 public:
  void run_section(const std::string& name, const boost::json::value& section) {
    const auto& checks = layby::vectors::get_checks();
    const auto check = checks.find(name);
    if (check != checks.end() && section.is_array()) {
      for (std::size_t i = 0; i < section.as_array().size(); ++i) {
        run_case(std::format("{}[{}]", name, i), check->second, section.at(i));
      }
    } else if (check != checks.end()) {
      run_case(name, check->second, section);
    } else if (name == "token_text" && section.is_object()) {
      for (const auto& [inner, cases] : section.as_object()) run_section(name + "." + std::string{inner}, cases);
    } else if (name != "source" && name != "notes") {
      report_failure(name, "this section is unknown");
    }
  }

  [[nodiscard]] int finish() const {
    std::println("{} passed, {} failed", passed_count_, failed_count_);
    return passed_count_ > 0 && failed_count_ == 0 ? 0 : 1;
  }

 private:
  void run_case(const std::string& label, const layby::vectors::Check& check, const boost::json::value& test) {
    try {
      if (!check(test)) throw std::runtime_error("the result differs from the expected one");
      ++passed_count_;
    } catch (const std::exception& error) {
      report_failure(label, error.what());
    }
  }

  void report_failure(std::string_view label, std::string_view reason) {
    std::println("FAILED {}: {}", layby::core::escape_control_chars(label), layby::core::escape_control_chars(reason));
    ++failed_count_;
  }

  int passed_count_ = 0;
  int failed_count_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || *argv[1] == '\0') {
    std::println(stderr, "Usage: make vectors FILE=path");
    return 2;
  }
  std::ifstream file{argv[1]};
  boost::system::error_code error;
  const auto document = boost::json::parse(file, error);
  if (!document.is_object()) {
    const std::string reason =
        !file.is_open() ? "cannot be opened" : "is not a JSON object in UTF-8 without a byte order mark";
    std::println(stderr, "{} {}", layby::core::escape_control_chars(argv[1]), reason);
    return 2;
  }
  VectorRunner runner;
  for (const auto& [name, section] : document.as_object()) runner.run_section(name, section);
  return runner.finish();
}
