#pragma once

namespace layby::core {

[[noreturn]] void report_assertion_failure(const char* condition, const char* file, int line);

}  // namespace layby::core

/// Enabled in release builds too: after a broken invariant, stopping is safer than committing.
#define LAYBY_ASSERT(condition) \
  ((condition) ? static_cast<void>(0) : ::layby::core::report_assertion_failure(#condition, __FILE__, __LINE__))
