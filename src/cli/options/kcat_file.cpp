#include "cli/options/kcat_file.hpp"

#include <format>
#include <iomanip>
#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "layby/error.hpp"

namespace layby::cli {
namespace {

/// Extracts the settings from Java's `SomeLoginModule required username="u" password="p";`. Empty if it is invalid.
KafkaSettings parse_jaas(const std::string& value) {
  std::istringstream stream{value};
  std::string module;
  std::string control;
  stream >> module >> control;
  if (!module.ends_with("PlainLoginModule") && !module.ends_with("ScramLoginModule")) return {};
  KafkaSettings login;
  for (std::string name, text; std::getline(stream >> std::ws, name, '=') >> std::ws;) {
    const auto quote = static_cast<char>(stream.peek());
    boost::trim(name);
    if ((quote != '"' && quote != '\'') || !(stream >> std::quoted(text, quote))) break;
    if (name == "username" || name == "password") login.emplace_back("sasl." + name, text);
  }
  return login.size() == 2 ? login : KafkaSettings{};
}

}  // namespace

KcatFile parse_kcat_file(const std::string& text, const std::string& file_name) {
  KcatFile parsed;
  KafkaSettings& settings = parsed.settings;
  std::istringstream lines{text};
  int line_number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++line_number;
    boost::trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t equals = line.find('=');
    const std::string name = boost::trim_copy(line.substr(0, equals));
    if (equals == std::string::npos || name.empty() || name.find_first_of(" \t:") != std::string::npos) {
      throw ConfigError(std::format("{}, line {}: write name=value", file_name, line_number));
    }
    std::string value = boost::trim_copy(line.substr(equals + 1));
    boost::replace_all(value, "\\:", ":");
    boost::replace_all(value, "\\=", "=");
    if (name != "sasl.jaas.config") {
      settings.emplace_back(name, value);
    } else if (const KafkaSettings login = parse_jaas(value); !login.empty()) {
      settings.insert(settings.end(), login.begin(), login.end());
    } else {
      throw ConfigError(std::format(
          "{}, line {}: sasl.jaas.config is not a PLAIN or SCRAM login; set sasl.username and sasl.password", file_name,
          line_number));
    }
    parsed.line_numbers.resize(settings.size(), line_number);
  }
  return parsed;
}

}  // namespace layby::cli
