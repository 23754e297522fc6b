#pragma once

/// Signals all descendants of this process, regardless of their process group or session. Linux only.
namespace layby::cli {

/// Makes this process, instead of init, the new parent of its orphaned descendants.
void become_subreaper();

void signal_descendants(int signal);

/// Kills and reaps all descendants. Returns only when none remains.
void kill_descendants();

}  // namespace layby::cli
