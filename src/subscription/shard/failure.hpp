#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "layby/verdict.hpp"
#include "ledger/formats.hpp"
#include "subscription/shard/handler_history.hpp"

namespace layby::subscription {

/// A failure's reason as the ledger stores it: valid UTF-8 within the size limit, with the cause before the detail.
struct Reason {
  std::string text;
  std::optional<ledger::CausePrefix> cause{};

  [[nodiscard]] std::optional<Cause> get_cause() const { return ledger::extract_cause(text, cause); }
  /// The part of `text` that viewers and logs may show.
  [[nodiscard]] std::string get_cause_text() const;
  [[nodiscard]] std::optional<std::string> get_detail() const;
};

Reason make_reason(const Verdict& verdict);
/// The exception class at the start of `text` is the cause, and the exception's message is the detail.
Reason make_dead_letter_reason(std::string text);

/// Distinguishes failures that are specific to a record from an outage of the handler.
struct FailureEvidence {
  /// The HandlerHistory's number for the record's last failure; 0 before its first.
  std::uint64_t failure_number = 0;
  /// The handler has answered a call that started after one of the record's failures.
  bool key_specific = false;

  /// Returns whether the handler has answered such a call since the record's last failure.
  bool update(const HandlerHistory& history) {
    const bool answered = failure_number > 0 && history.get_answered_failure_number() >= failure_number;
    key_specific = key_specific || answered;
    return answered;
  }
};

}  // namespace layby::subscription
