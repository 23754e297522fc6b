#include "cli/options/sources.hpp"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <span>

#include <boost/algorithm/string.hpp>

#include "cli/io/text_file.hpp"
#include "cli/options/toml.hpp"
#include "core/join.hpp"
#include "core/spelling.hpp"
#include "layby/error.hpp"

namespace layby::cli {
namespace {

struct SourcedValues {
  std::vector<std::string> values;
  /// The option, variable or file, for error messages.
  std::string origin;
};

bool is_named(const Option& option) { return option.kind == Option::Kind::named || option.kind == Option::Kind::flag; }

void collect_keys(const Command& command, std::vector<std::string>& keys) {
  for (const Option& option : command.get_options()) {
    if (is_named(option) && !option.is_command_line_only) keys.push_back(option.get_key());
  }
}

void collect_descendant_keys(const Command& command, std::vector<std::string>& keys) {
  for (const Command& child : command.get_subcommands()) {
    collect_keys(child, keys);
    collect_descendant_keys(child, keys);
  }
}

const Command& find_subcommand(const Command& parent, const std::string& name, const ConfigEntry& entry) {
  std::vector<std::string> names;
  for (const Command& child : parent.get_subcommands()) {
    if (child.get_name() == name) return child;
    names.push_back(child.get_name());
  }
  throw ConfigError(std::format("line {}: its section [{}] is not a command{}; see layby --help", entry.line,
                                core::join(entry.section, "."), core::format_suggestion(name, names)));
}

class ConfigFile {
 public:
  ConfigFile() = default;
  ConfigFile(const Command& root, std::string name) : name_(std::move(name)) {
    const std::string text = read_settings_file(name_);
    try {
      entries_ = parse_toml(text);
      for (const ConfigEntry& entry : entries_) validate_entry(root, entry);
    } catch (const ConfigError& error) {
      throw ConfigError(std::format("{}: {}", name_, error.what()));
    }
  }

  /// A command's section takes precedence over its parents' sections and the top level.
  [[nodiscard]] std::optional<SourcedValues> find_values(const std::vector<const Command*>& path,
                                                         const std::string& key) const {
    std::vector<std::string> section;
    std::ranges::transform(path, std::back_inserter(section), &Command::get_name);
    for (; !section.empty(); section.pop_back()) {
      for (const ConfigEntry& entry : entries_) {
        if (entry.key == key && std::ranges::equal(entry.section, std::span{section}.subspan(1))) {
          return SourcedValues{.values = entry.values, .origin = std::format("{} in {}", key, name_)};
        }
      }
    }
    return std::nullopt;
  }

 private:
  static void validate_entry(const Command& root, const ConfigEntry& entry) {
    const Command* command = &root;
    std::vector<std::string> keys;
    collect_keys(root, keys);
    for (const std::string& name : entry.section) {
      command = &find_subcommand(*command, name, entry);
      collect_keys(*command, keys);
    }
    collect_descendant_keys(*command, keys);
    if ("--" + entry.key == config_option) throw ConfigError("one config file cannot name another; remove 'config'");
    if (std::ranges::count(keys, entry.key) == 0) {
      throw ConfigError(std::format("line {}: '{}' is not an option of {}{}; see its --help", entry.line, entry.key,
                                    entry.section.empty() ? "any command" : command->get_name(),
                                    core::format_suggestion(entry.key, keys)));
    }
  }

  std::string name_;
  std::vector<ConfigEntry> entries_;
};

std::string get_variable_name(const Option& option) {
  return "LAYBY_" + boost::to_upper_copy(boost::replace_all_copy(option.get_key(), "-", "_"));
}

std::optional<SourcedValues> read_environment(const Option& option) {
  SourcedValues sourced{.origin = get_variable_name(option)};
  const char* value = std::getenv(sourced.origin.c_str());  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  if (value == nullptr || *value == '\0') return std::nullopt;
  sourced.values = {value};
  if (option.is_repeated) {
    boost::split(sourced.values, std::string_view{value}, [](char c) { return c == '\n'; });
    std::erase(sourced.values, "");
  }
  return sourced;
}

std::optional<SourcedValues> find_values(const CommandLine& line, const ConfigFile& file, const Option& option) {
  if (const auto typed = line.values.find(&option); typed != line.values.end()) {
    return SourcedValues{.values = typed->second, .origin = is_named(option) ? "--" + option.get_key() : option.names};
  }
  if (!is_named(option) || option.is_command_line_only) return std::nullopt;
  if (auto sourced = read_environment(option)) return sourced;
  return file.find_values(line.path, option.get_key());
}

void apply_values(const Option& option, const SourcedValues& sourced) {
  try {
    if (sourced.values.size() > 1 && !option.is_repeated) throw ConfigError("give it once, with one value in quotes");
    for (const std::string& value : sourced.values) option.set_value(value);
  } catch (const ConfigError& error) {
    throw ConfigError(std::format("{}: {}", sourced.origin, error.what()));
  }
}

[[noreturn]] void throw_missing(const Option& option) {
  if (is_named(option)) throw ConfigError(std::format("--{} is required: {}", option.get_key(), option.help));
  throw ConfigError(std::format("{}{} is required: {}", option.kind == Option::Kind::trailing ? "-- " : "",
                                option.names, option.help));
}

}  // namespace

void resolve_option_values(const CommandLine& line) {
  const Command& root = *line.path.front();
  ConfigFile file;
  if (const auto name =
          find_values(line, file, *std::ranges::find(root.get_options(), config_option, &Option::names))) {
    file = ConfigFile{root, name->values.front()};
  }
  for (const Command* command : line.path) {
    for (const Option& option : command->get_options()) {
      if (const auto sourced = find_values(line, file, option); sourced && !sourced->values.empty()) {
        apply_values(option, *sourced);
      } else if (option.is_required) {
        throw_missing(option);
      }
    }
  }
}

}  // namespace layby::cli
