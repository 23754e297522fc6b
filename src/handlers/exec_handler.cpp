#include <csignal>
#include <format>
#include <limits>
#include <memory>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <sys/eventfd.h>
#include <sysexits.h>

#include "core/descriptor_limit.hpp"
#include "core/elastic_thread_pool.hpp"
#include "core/environment.hpp"
#include "core/exception_verdict.hpp"
#include "core/json.hpp"
#include "core/logger.hpp"
#include "core/time.hpp"
#include "handlers/cloud_event.hpp"
#include "handlers/detail.hpp"
#include "handlers/handlers.hpp"
#include "handlers/shell.hpp"
#include "handlers/system_calls.hpp"
#include "layby/error.hpp"

namespace layby::handlers {
namespace {

using Termination = ShellResult::Termination;

/// The environment variables that describe one record.
class RecordEnvironment {
 public:
  explicit RecordEnvironment(const Delivery& delivery) {
    add_variable("ID", delivery.id());
    add_variable("TOPIC", delivery.topic());
    add_variable("PARTITION", delivery.partition());
    add_variable("OFFSET", delivery.offset());
    add_variable("TIMESTAMP", delivery.timestamp().time_since_epoch().count());
    add_variable("ATTEMPT", delivery.attempt());
    add_variable("ROLE", delivery.role());
    add_variable("TERM", delivery.term().value);
    if (delivery.tombstone()) add_variable("TOMBSTONE", "true");
    if (delivery.key()) add_bytes("KEY", *delivery.key());
    const Record headers = RecordView{.headers = delivery.headers()}.copy({}, 0);
    add_bytes("HEADERS", boost::json::serialize(core::to_json(headers).at("headers")));
    for (const auto& [name, value] : get_trace_context(delivery.headers())) {
      variables_.push_back(std::format("{}={}", boost::to_upper_copy(name), value));
    }
  }

  [[nodiscard]] const std::vector<std::string>& get_variables() const { return variables_; }

 private:
  // Linux allows a variable 128 KiB, and may allow the whole environment no more.
  static constexpr std::size_t max_variable_bytes = 32 * 1024;

  void add_variable(std::string_view name, const auto& value) {
    variables_.push_back(std::format("LAYBY_RECORD_{}={}", name, value));
  }

  void add_bytes(const std::string& name, std::string_view bytes) {
    if (bytes.size() <= max_variable_bytes && !bytes.contains('\0')) return add_variable(name, bytes);
    files_.push_back(create_memory_file(bytes));
    add_variable(name + "_FILE", std::format("/proc/{}/fd/{}", getpid(), files_.back().get()));
  }

  std::vector<std::string> variables_;
  std::vector<Descriptor> files_;
};

/// The command's first word if the shell takes it literally as a program name, and otherwise an empty string.
std::string find_program_name(const std::string& command) {
  const std::size_t start = command.find_first_not_of(" \t\n");
  const std::size_t end = std::min(command.find_first_of(" \t\n", start), command.size());
  const std::size_t next_word = command.find_first_not_of(" \t", end);
  const std::string word = command.substr(start, end - start);
  const bool defines_function = next_word != std::string::npos && command[next_word] == '(';
  return defines_function || word.find_first_of("|&;<>()$`\\\"'*?[#~={") != std::string::npos ? "" : word;
}

/// Prepends a `ulimit` that restores the descriptor limit with which layby was started. posix_spawn cannot set one.
std::string restore_descriptor_limit(const std::string& command) {
  const auto limit = core::get_original_descriptor_limit();
  return limit ? std::format("ulimit -Sn {}; {}", *limit, command) : command;
}

class ExecHandler {
 public:
  explicit ExecHandler(const ExecOptions& options) : options_(options), log_(options.log) {
    // An ignored SIGCHLD is inherited, and makes the kernel discard exit statuses.
    std::signal(SIGCHLD, SIG_DFL);
    // A call belongs to its record's trace, and not to the one in which layby was started.
    std::erase_if(inherited_variables_, [](const std::string& variable) {
      return variable.starts_with("TRACEPARENT=") || variable.starts_with("TRACESTATE=");
    });
    check_command();
  }

  ExecHandler(const ExecHandler&) = delete;
  ExecHandler& operator=(const ExecHandler&) = delete;
  ~ExecHandler() { eventfd_write(cancel_event_.get(), 1); }

  void deliver(const Delivery& delivery, const Completion& complete) {
    thread_pool_.try_submit([this, delivery, complete] { complete(handle_delivery(delivery)); });
  }

 private:
  [[nodiscard]] ShellResult run_command(ShellCall call) const {
    for (const std::string& variable : inherited_variables_) call.environment.push_back(variable.c_str());
    call.cancel_descriptor = cancel_event_.get();
    return run_shell(std::move(call));
  }

  // A mistyped command fails at startup here, instead of parking keys later.
  void check_command() const {
    constexpr Duration timeout = std::chrono::minutes{1};
    const std::string& command = options_.command;
    if (command.find_first_not_of(" \t\n") == std::string::npos) throw ConfigError("the command to run is empty");
    const ShellResult syntax_check =
        run_command({.arguments = {"-n", "-c", "--", command.c_str()}, .timeout = timeout});
    if (!syntax_check.succeeded()) {
      throw ConfigError(
          core::escape_control_chars("the command is not valid sh: " + to_trimmed_text(syntax_check.error_output)));
    }

    const std::string program = find_program_name(command);
    const char* existence_check =
        R"(case $1 in */*) test -f "$1" && test -x "$1";; *) command -v -- "$1" >/dev/null;; esac)";
    if (!program.empty() &&
        !run_command({.arguments = {"-c", existence_check, "sh", program.c_str()}, .timeout = timeout}).succeeded()) {
      throw ConfigError(
          std::format("the command '{}' is not found or not executable: check its path, PATH and chmod +x",
                      core::escape_control_chars(core::truncate_utf8(program, 200))));
    }
  }

  [[nodiscard]] Verdict handle_delivery(const Delivery& delivery) const {
    try {
      const RecordEnvironment environment{delivery};
      ShellCall call{
          .arguments = {"-c", "--", script_.c_str()}, .input = delivery.value(), .timeout = options_.timeout};
      for (const std::string& variable : environment.get_variables()) call.environment.push_back(variable.c_str());
      const ShellResult result = run_command(std::move(call));
      if (options_.expose_details && result.succeeded() && !result.error_output.empty()) {
        log_.info("the command succeeded for {}: {}", delivery.id(), to_trimmed_text(result.error_output));
      }
      return to_verdict(result);
    } catch (const std::system_error& error) {
      return unreachable(std::format("cannot run the command: {}; a lower concurrency may help", error.what()));
    } catch (const std::exception&) {
      // The dispatcher cannot catch an exception on this thread.
      return core::make_exception_verdict();
    }
  }

  [[nodiscard]] Verdict to_verdict(const ShellResult& result) const {
    if (result.succeeded()) return ok();
    if (result.termination == Termination::cancelled) return retry("the call was cancelled");

    Verdict verdict{.kind = Verdict::Kind::retry, .detail = to_trimmed_text(result.error_output), .named_cause = false};
    if (result.termination == Termination::timed_out) {
      verdict.reason = "timed out after " + core::format_duration(options_.timeout);
    } else if (result.termination == Termination::signalled) {
      verdict.reason = std::format("killed by signal {}", result.code);
    } else {
      verdict.reason = std::format("exit {}", result.code);
      if (result.code == EX_UNAVAILABLE) verdict.kind = Verdict::Kind::unavailable;
      if (result.code == EX_DATAERR) verdict.kind = Verdict::Kind::reject;
    }
    return verdict;
  }

  ExecOptions options_;
  std::string script_ = restore_descriptor_limit(options_.command);
  core::Logger log_;
  std::vector<std::string> inherited_variables_ = core::get_command_environment();
  Descriptor cancel_event_{check_syscall(eventfd(0, EFD_CLOEXEC), "eventfd")};
  // The subscription's concurrency is the bound.
  core::ElasticThreadPool thread_pool_{std::numeric_limits<std::size_t>::max()};
};

}  // namespace

AsyncHandler make_exec_handler(const ExecOptions& options) {
  return [handler = std::make_shared<ExecHandler>(options)](const Delivery& delivery, const Completion& complete) {
    handler->deliver(delivery, complete);
  };
}

}  // namespace layby::handlers
