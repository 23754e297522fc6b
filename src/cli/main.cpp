#include <cstdio>
#include <exception>
#include <format>
#include <span>

#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/options/completion.hpp"
#include "cli/options/logging.hpp"
#include "cli/options/sources.hpp"
#include "cli/runtime/bundle.hpp"
#include "cli/runtime/signals.hpp"
#include "cli/runtime/supervisor.hpp"
#include "core/text.hpp"

namespace layby::cli {
namespace {

int run_command_line(std::vector<std::string> arguments, LogFormat& log_format) {
  Command root{"layby", "An ordered failure ledger for Kafka consumers"};
  std::optional<std::filesystem::path> config;
  LogLevel log_level = LogLevel::info;
  root.add_option(std::string{config_option}, config,
                  "A TOML file of options; LAYBY_<OPTION> variables take precedence");
  root.add_option("--log-level", log_level, "The minimum level that is logged");
  root.add_option("--log-format", log_format, "How logs are written to standard error");

  add_demo_command(root);
  add_produce_command(root);
  add_consume_command(root);
  add_run_command(root);
  add_ops_command(root);
  add_status_command(root);
  add_parked_command(root);
  add_job_command(root);
  add_archive_command(root);
  add_erase_command(root);
  add_import_command(root);
  add_pause_commands(root);
  add_seek_command(root);
  add_retire_command(root);
  add_elect_command(root);
  add_role_command(root);
  add_plan_command(root);
  add_doctor_command(root);

  if (!arguments.empty() && arguments.front() == completion_option) {
    for (const auto& [word, help] : get_completions(root, std::span{arguments}.subspan(1))) {
      print_line(std::format("{}\t{}", word, help));
    }
    return 0;
  }
  const auto line = parse_command_line(root, std::move(arguments));
  if (!line) return 0;
  resolve_option_values(*line);
  return line->path.back()->get_action()({.log = make_log_sink(log_level, log_format)});
}

int report_error(const std::exception& error, int status, LogFormat format) {
  const std::string message = core::escape_control_chars(error.what());
  if (format == LogFormat::json) {
    make_log_sink(LogLevel::error, format)(LogLevel::error, message);
  } else {
    std::fprintf(stderr, "layby: %s\n", message.c_str());
  }
  return status;
}

}  // namespace
}  // namespace layby::cli

int main(int argument_count, char** arguments) {
  using namespace layby::cli;
  if (argument_count > 3 && arguments[0] == Supervisor::program_name)
    return Supervisor::main({arguments, arguments + argument_count});
  ignore_sigpipe();
  LogFormat log_format = LogFormat::text;
  try {
    relocate_bundled_libraries();
    return run_command_line({arguments + 1, arguments + argument_count}, log_format);
  } catch (const OutputClosed&) {
    return 0;
  } catch (const layby::ConfigError& error) {
    return report_error(error, 2, log_format);
  } catch (const std::exception& error) {
    return report_error(error, 1, log_format);
  }
}
