#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "checker/history.hpp"

/// What the harness and its node program agree on.
namespace layby::faults {

inline checker::Instant now() { return std::chrono::system_clock::now(); }

/// A record's value is one of these letters, then the Unix milliseconds until which it behaves so, then padding.
enum class HandlerBehavior : char { healthy = 'h', slow = 's', flaky = 'f', failing = 'e', rejected = 'r', down = 'd' };

/// A node appends one of these to its file before each call, and one before it returns the verdict.
struct CallLogRecord {
  std::uint64_t call = 0;
  checker::Instant at{};
  Offset offset = 0;
  Term term{};
  Partition partition = 0;
  bool ended = false;
  Verdict::Kind verdict{};
};

/// The names of one run, which can share its broker with others.
struct RunNames {
  std::string service;

  [[nodiscard]] std::string topic() const { return service + "-orders"; }
  [[nodiscard]] std::string output() const { return service + "-receipts"; }
  [[nodiscard]] std::string context() const { return service + "-ops"; }
};

}  // namespace layby::faults
