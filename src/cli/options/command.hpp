#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "layby/clock.hpp"
#include "layby/log.hpp"

namespace layby::cli {

/// The argument of a command's action.
struct CommandContext {
  /// Writes to standard error, filtered by --log-level.
  LogSink log;
};

/// Specialized for each option type: `name` and `format` are for the help, and `parse` throws ConfigError.
template <class T>
struct ValueType;

template <>
struct ValueType<std::string> {
  static constexpr const char* name = "TEXT";
  static std::string parse(const std::string& text) { return text; }
  static std::string format(const std::string& value) { return value; }
};

template <>
struct ValueType<std::filesystem::path> : ValueType<std::string> {
  static constexpr const char* name = "FILE";
};

template <>
struct ValueType<Duration> {
  static constexpr const char* name = "DURATION";
  static Duration parse(const std::string& text);
  static std::string format(Duration value);
};

/// Parses an integer in [0, `max_value`]. Throws ConfigError.
std::uint64_t parse_count(const std::string& text, std::uint64_t max_value);

template <std::integral T>
struct ValueType<T> {
  static constexpr const char* name = "N";
  static T parse(const std::string& text) { return static_cast<T>(parse_count(text, std::numeric_limits<T>::max())); }
  static std::string format(T value) { return std::to_string(value); }
};

/// One option or argument of a command.
struct Option {
  enum class Kind { named, flag, positional, trailing };

  Kind kind = Kind::named;
  /// "--topic", "-b,--brokers", or an argument's name in capitals.
  std::string names;
  std::string help;
  std::string type_name{};
  std::string default_text{};
  /// The option's group in the help. Empty for the default group.
  std::string heading{};
  /// Completion candidates. If empty, they are taken from a `type_name` such as "text|json".
  std::vector<std::string> choices{};
  bool is_required = false;
  bool is_repeated = false;
  bool is_command_line_only = false;
  /// Called once for each value. Throws ConfigError.
  std::function<void(const std::string&)> set_value{};

  /// A repeated option then needs at least one value.
  Option& set_required() {
    is_required = true;
    return *this;
  }
  /// Ignores the environment and the config file, where a value for another command could do harm.
  Option& set_command_line_only() {
    is_command_line_only = true;
    return *this;
  }
  /// Sets the value's placeholder in the help, such as "URL".
  Option& set_value_name(std::string name) {
    type_name = std::move(name);
    return *this;
  }
  Option& set_choices(std::vector<std::string> values) {
    choices = std::move(values);
    return *this;
  }
  /// Returns the long name without its dashes, which is the key in the config file.
  [[nodiscard]] std::string get_key() const;
};

/// Describes a command: its options, and either subcommands or an action. The parser, the config file and completion
/// all read this model, so that only parser.cpp compiles CLI11.
///
/// A target is a type with a ValueType, whose initial value is the default; a std::optional of one; or a std::vector of
/// one, which makes the option repeatable. Targets must outlive the action, so keep them in a shared_ptr that it
/// captures. Subcommands inherit their parent's options.
class Command {
 public:
  /// Returns the exit status. The status is 2 if it throws ConfigError, and 1 for any other exception.
  using Action = std::function<int(const CommandContext&)>;

  Command(std::string name, std::string help) : name_(std::move(name)), help_(std::move(help)) {}

  Command& add_subcommand(std::string name, std::string help) {
    return subcommands_.emplace_back(std::move(name), std::move(help));
  }

  /// Its value can also come from LAYBY_<NAME> or the config file.
  template <class T>
  Option& add_option(std::string names, T& target, std::string help) {
    return bind_target(append_option(Option::Kind::named, std::move(names), std::move(help)), target);
  }
  Option& add_flag(std::string names, bool& target, std::string help);
  template <class T>
  Option& add_positional(std::string name, T& target, std::string help) {
    return bind_target(append_option(Option::Kind::positional, std::move(name), std::move(help)), target);
  }
  /// Receives the arguments after "--" verbatim.
  Option& add_trailing(std::string name, std::vector<std::string>& target, std::string help) {
    return bind_target(append_option(Option::Kind::trailing, std::move(name), std::move(help)), target);
  }

  /// Sets the help group of the options that are added afterwards.
  void begin_heading(std::string heading) { heading_ = std::move(heading); }

  void set_action(Action action) { action_ = std::move(action); }

  [[nodiscard]] const std::string& get_name() const { return name_; }
  [[nodiscard]] const std::string& get_help() const { return help_; }
  [[nodiscard]] const std::list<Option>& get_options() const { return options_; }
  [[nodiscard]] const std::list<Command>& get_subcommands() const { return subcommands_; }
  [[nodiscard]] const Action& get_action() const { return action_; }

 private:
  Option& append_option(Option::Kind kind, std::string names, std::string help);

  template <class T, class Store>
  static Option& set_parser(Option& option, Store store) {
    option.type_name = ValueType<T>::name;
    option.set_value = [store](const std::string& text) { store(ValueType<T>::parse(text)); };
    return option;
  }
  template <class T>
  static Option& bind_target(Option& option, T& target) {
    option.default_text = ValueType<T>::format(target);
    return set_parser<T>(option, [&target](T value) { target = std::move(value); });
  }
  template <class T>
  static Option& bind_target(Option& option, std::optional<T>& target) {
    return set_parser<T>(option, [&target](T value) { target = std::move(value); });
  }
  template <class T>
  static Option& bind_target(Option& option, std::vector<T>& target) {
    option.is_repeated = true;
    return set_parser<T>(option, [&target](T value) { target.push_back(std::move(value)); });
  }

  std::string name_;
  std::string help_;
  std::string heading_;
  std::list<Option> options_;
  std::list<Command> subcommands_;
  Action action_;
};

}  // namespace layby::cli
