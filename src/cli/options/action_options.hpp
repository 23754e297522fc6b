#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/options/command.hpp"
#include "layby/ledger.hpp"

/// The audit note, the dry run and the confirmation, for every command that changes state.
namespace layby::cli {

struct ActionOptions {
  Action::Kind kind = Action::Kind::retry;
  std::optional<RetrySpec> retry_spec{};
  std::string note{};
  /// Actions per second.
  std::optional<std::uint32_t> rate{};
  /// Starts the job without waiting for its outcomes.
  bool detach = false;
  bool dry_run = false;
  bool yes = false;

  /// Adds --note, --dry-run and --yes.
  void add_to(Command& command);
};

/// Throws ConfigError.
void check_note(const std::string& note);

/// Throws unless the user answers yes on a terminal. `description` completes "This will ...".
void prompt_for_confirmation(const std::string& description);
/// Prints `description`, and prompts unless --yes or --dry-run is set. Returns false for a dry run.
bool confirm_action(const ActionOptions& action, const std::string& description);

/// Returns the effective user's login name, for the history.
std::string get_user_name();

}  // namespace layby::cli
