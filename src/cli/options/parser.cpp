#include "cli/options/parser.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "core/spelling.hpp"
#include "layby/error.hpp"

namespace layby::cli {
namespace {

bool is_positional(const Option& option) {
  return option.kind == Option::Kind::positional || option.kind == Option::Kind::trailing;
}

/// Removes each NAME=VALUE argument's value from `message`, since it may be a password.
std::string redact_values(std::string message, const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals != std::string::npos) boost::replace_all(message, argument.substr(equals), "=...");
  }
  return message;
}

/// Uses CLI11 to assign arguments to options and to print the help. Types, defaults and required options are checked by
/// `resolve_option_values`, in the same way for every source.
class ArgumentParser {
 public:
  explicit ArgumentParser(const Command& root) : app_(root.get_help(), root.get_name()) {
    app_.set_version_flag("--version", "layby " LAYBY_VERSION);
    declare_command(app_, root, {});
  }

  /// Returns false after printing the help or the version.
  bool parse(std::vector<std::string> arguments) {
    const std::vector<std::string> original_arguments = arguments;
    std::ranges::reverse(arguments);
    try {
      app_.parse(arguments);
      return true;
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return false;
    } catch (const CLI::ExtrasError&) {
      throw ConfigError(
          std::format("{}; see {} --help", describe_unexpected(app_.remaining(true).at(0)), get_selected_name()));
    } catch (const CLI::ParseError& error) {
      std::string message = redact_values(error.what(), original_arguments);
      if (message.starts_with("layby: ")) message.erase(0, message.find(' ') + 1);
      throw ConfigError(std::format("{}; see {} --help", message, get_selected_name()));
    }
  }

  [[nodiscard]] CommandLine get_result() const {
    CommandLine line;
    for (const CLI::App* app : get_selected_apps()) line.path.push_back(commands_.at(app));
    for (const auto& [parsed, option] : options_) {
      for (const std::string& value : parsed->results()) line.values[option].push_back(value);
    }
    if (!line.path.back()->get_action()) {
      std::vector<std::string> names;
      for (const Command& command : line.path.back()->get_subcommands()) names.push_back(command.get_name());
      throw ConfigError(
          std::format("name a command: {}; see {} --help", CLI::detail::join(names, ", "), get_selected_name()));
    }
    return line;
  }

 private:
  void declare_command(CLI::App& app, const Command& command, std::vector<const Option*> options) {
    commands_[&app] = &command;
    app.require_subcommand(0, 1);
    const auto inherited_count = std::ssize(options);
    for (const Option& option : command.get_options()) options.insert(options.end() - inherited_count, &option);
    const bool has_positionals =
        std::ranges::any_of(command.get_options(), is_positional) || !command.get_subcommands().empty();
    for (const Option* option : options) {
      if (option->kind == Option::Kind::trailing) {
        app.footer(std::format("  -- {}...\n    {}", option->names, option->help));
      } else {
        options_.emplace_back(declare_option(app, *option, has_positionals), option);
        if (!option->heading.empty()) options_.back().first->group(option->heading);
      }
    }
    for (const Command& child : command.get_subcommands()) {
      declare_command(*app.add_subcommand(child.get_name(), child.get_help()), child, options);
    }
  }

  static CLI::Option* declare_option(CLI::App& app, const Option& option, bool has_positionals) {
    const std::string help = option.is_required ? option.help + " (required)" : option.help;
    if (option.kind == Option::Kind::flag) return app.add_flag(option.names, help);
    CLI::Option* declared = app.add_option(option.names, CLI::callback_t{}, help);
    declared->type_name(is_positional(option) ? "" : option.type_name)->default_str(option.default_text);
    // "--topic a b" is two topics unless b could be a positional argument or a subcommand.
    if (option.is_repeated) declared->expected(1, -1)->allow_extra_args(is_positional(option) || !has_positionals);
    declared->take_all();
    return declared;
  }

  /// The message omits an option's value and a URL, which may be secrets.
  [[nodiscard]] std::string describe_unexpected(const std::string& argument) const {
    const CLI::App& app = *get_selected_apps().back();
    std::vector<std::string> names;
    if (argument.starts_with('-')) {
      for (const CLI::Option* option : app.get_options()) {
        for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
      }
      const std::string name = argument.substr(0, argument.find('='));
      return std::format("there is no option {}{}", name, core::format_suggestion(name, names));
    }
    for (const Command& command : commands_.at(&app)->get_subcommands()) names.push_back(command.get_name());
    if (!names.empty())
      return std::format("there is no command '{}'{}", argument, core::format_suggestion(argument, names));
    return !argument.contains("://") ? std::format("the argument '{}' was not expected", argument)
                                     : "a URL was not expected: name its option before it";
  }

  [[nodiscard]] std::vector<const CLI::App*> get_selected_apps() const {
    std::vector<const CLI::App*> apps{&app_};
    while (!apps.back()->get_subcommands().empty()) apps.push_back(apps.back()->get_subcommands().front());
    return apps;
  }

  [[nodiscard]] std::string get_selected_name() const {
    return CLI::detail::join(get_selected_apps(), [](const CLI::App* app) { return app->get_name(); }, " ");
  }

  CLI::App app_;
  std::map<const CLI::App*, const Command*> commands_;
  std::vector<std::pair<CLI::Option*, const Option*>> options_;
};

/// Assigns an argument that follows "--" to the trailing list, or else to the first positional that accepts a value.
void assign_literal(CommandLine& line, const std::string& argument) {
  const std::list<Option>& options = line.path.back()->get_options();
  auto target = std::ranges::find(options, Option::Kind::trailing, &Option::kind);
  if (target == options.end()) {
    target = std::ranges::find_if(options, [&](const Option& option) {
      return is_positional(option) && (option.is_repeated || !line.values.contains(&option));
    });
  }
  if (target == options.end()) {
    throw ConfigError(redact_values(std::format("the argument '{}' was not expected", argument), {argument}));
  }
  line.values[&*target].push_back(argument);
}

}  // namespace

std::optional<CommandLine> parse_command_line(const Command& root, std::vector<std::string> arguments) {
  std::vector<std::string> normalized;
  auto argument = arguments.begin();
  for (; argument != arguments.end() && *argument != "--"; ++argument) {
    // After "--key=", CLI11 would take the next argument as the value.
    const bool has_empty_value = argument->starts_with("--") && argument->find('=') == argument->size() - 1;
    normalized.push_back(has_empty_value ? argument->substr(0, argument->size() - 1) : *argument);
    if (has_empty_value) normalized.emplace_back();
  }

  ArgumentParser parser{root};
  if (!parser.parse(std::move(normalized))) return std::nullopt;
  CommandLine line = parser.get_result();
  if (argument != arguments.end())
    std::for_each(argument + 1, arguments.end(), [&](const auto& literal) { assign_literal(line, literal); });
  return line;
}

}  // namespace layby::cli
