#include "cli/options/toml.hpp"

#include <format>

#include <toml++/toml.h>

#include "layby/error.hpp"

namespace layby::cli {
namespace {

std::string to_option_text(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* flag = value.as_boolean()) return flag->get() ? "true" : "false";
  throw ConfigError(
      std::format("line {}: a value is text in quotes, a whole number, true or false, or an array of those",
                  value.source().begin.line));
}

void collect_entries(const toml::table& table, std::vector<std::string>& section, std::vector<ConfigEntry>& entries) {
  for (const auto& [key, value] : table) {
    if (const auto* inner = value.as_table()) {
      section.emplace_back(key.str());
      collect_entries(*inner, section, entries);
      section.pop_back();
      continue;
    }
    ConfigEntry& entry = entries.emplace_back(
        ConfigEntry{.section = section, .key = std::string{key.str()}, .line = key.source().begin.line});
    if (const auto* items = value.as_array()) {
      for (const toml::node& item : *items) entry.values.push_back(to_option_text(item));
    } else {
      entry.values.push_back(to_option_text(value));
    }
  }
}

}  // namespace

std::vector<ConfigEntry> parse_toml(std::string_view text) {
  std::vector<std::string> section;
  std::vector<ConfigEntry> entries;
  try {
    collect_entries(toml::parse(text), section, entries);
  } catch (const toml::parse_error& error) {
    // error.description() quotes the input, which may be a password.
    throw ConfigError(std::format(
        R"(line {}, column {}: invalid TOML: write name = "value", name = ["a", "b"] or [command], with plain spaces )"
        R"(and quotes, each name once; for a backslash, write \\ or use 'single quotes')",
        error.source().begin.line, error.source().begin.column));
  }
  return entries;
}

}  // namespace layby::cli
