#include "cli/options/action_options.hpp"

#include <array>
#include <format>
#include <iostream>
#include <print>

#include <pwd.h>
#include <unistd.h>

#include "core/text.hpp"
#include "layby/error.hpp"
#include "ledger/messages.hpp"

namespace layby::cli {

void ActionOptions::add_to(Command& command) {
  command.add_option("--note", note, "The reason, for the history");
  command.add_flag("--dry-run", dry_run, "Show what would be affected, and change nothing");
  command.add_flag("-y,--yes", yes, "Do not ask for confirmation").set_command_line_only();
}

void check_note(const std::string& note) {
  if (note.size() > ledger::max_note_bytes || !core::is_utf8(note)) {
    throw ConfigError(std::format("--note must be UTF-8 text of at most {} bytes", ledger::max_note_bytes));
  }
}

void prompt_for_confirmation(const std::string& description) {
  if (isatty(STDIN_FILENO) == 0) {
    throw ConfigError(
        std::format("this would {}, and there is no terminal to confirm on: nothing was done; add --yes", description));
  }
  std::print(stderr, "This will {}. Go on? [y/N] ", core::escape_control_chars(description));
  std::string reply;
  std::getline(std::cin, reply);
  if (reply != "y" && reply != "Y" && reply != "yes") throw Error("not confirmed: nothing was done");
}

bool confirm_action(const ActionOptions& action, const std::string& description) {
  if (action.dry_run) {
    std::print(stderr, "Without --dry-run, this would {}.\n", core::escape_control_chars(description));
  } else if (action.yes) {
    std::print(stderr, "This will {}.\n", core::escape_control_chars(description));
  } else {
    prompt_for_confirmation(description);
  }
  return !action.dry_run;
}

std::string get_user_name() {
  std::array<char, 4096> buffer{};
  passwd entry{};
  passwd* result = nullptr;
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &result);
  return result != nullptr ? core::truncate_utf8(result->pw_name, 128) : std::format("uid {}", geteuid());
}

}  // namespace layby::cli
