#pragma once

#include "cli/options/command.hpp"

/// Each function adds the command that the source file of the same name defines. main.cpp calls them in the order of
/// the help.
namespace layby::cli {

void add_demo_command(Command& root);
void add_produce_command(Command& root);
void add_consume_command(Command& root);
void add_elect_command(Command& root);
void add_role_command(Command& root);
void add_ops_command(Command& root);
void add_status_command(Command& root);
void add_parked_command(Command& root);
void add_job_command(Command& root);
void add_archive_command(Command& root);
void add_erase_command(Command& root);
void add_import_command(Command& root);
/// Adds pause, resume and accept-gap.
void add_pause_commands(Command& root);
void add_seek_command(Command& root);
void add_retire_command(Command& root);
void add_run_command(Command& root);
void add_plan_command(Command& root);
void add_doctor_command(Command& root);

}  // namespace layby::cli
