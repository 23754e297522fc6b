#include "cli/options/command.hpp"

#include <format>

#include "core/number.hpp"
#include "core/time.hpp"
#include "layby/error.hpp"

namespace layby::cli {

Duration ValueType<Duration>::parse(const std::string& text) { return core::parse_duration(text); }

std::string ValueType<Duration>::format(Duration value) { return core::format_duration(value); }

std::uint64_t parse_count(const std::string& text, std::uint64_t max_value) {
  const auto value = core::parse_number<std::uint64_t>(text);
  if (!value || *value > max_value) {
    throw ConfigError(std::format("'{}' is not a whole number from 0 to {}", text, max_value));
  }
  return *value;
}

std::string Option::get_key() const { return names.substr(names.find("--") + 2); }

Option& Command::append_option(Option::Kind kind, std::string names, std::string help) {
  return options_.emplace_back(
      Option{.kind = kind, .names = std::move(names), .help = std::move(help), .heading = heading_});
}

Option& Command::add_flag(std::string names, bool& target, std::string help) {
  Option& option = append_option(Option::Kind::flag, std::move(names), std::move(help));
  option.set_value = [&target](const std::string& text) {
    target = text == "true" || text == "1";
    if (!target && text != "false" && text != "0") throw ConfigError(std::format("'{}' is not true or false", text));
  };
  return option;
}

}  // namespace layby::cli
