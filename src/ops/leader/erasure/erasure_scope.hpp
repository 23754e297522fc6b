#pragma once

#include <optional>
#include <string>
#include <utility>

#include "ledger/redaction.hpp"
#include "ops/model/model.hpp"

namespace layby::ops {

/// What one erasure applies to: a key, or one entry that has no key. Immutable, so any thread may use it.
class ErasureScope {
 public:
  /// `erasure` must be `is_erasing`, and have all its answers.
  explicit ErasureScope(ActionRecord erasure)
      : erasure_(std::move(erasure)), redactor_(get_key() ? ledger::KeyRedactor{*get_key()} : ledger::KeyRedactor{}) {}

  [[nodiscard]] const ActionRecord& get_action() const { return erasure_; }
  [[nodiscard]] const SubscriptionId& get_subscription() const { return erasure_.subscription; }
  /// Exactly one of these two has a value.
  [[nodiscard]] const std::optional<std::string>& get_key() const { return erasure_.request->erasure->key; }
  [[nodiscard]] const std::optional<std::string>& get_entry_id() const { return erasure_.request->erasure->entry; }
  [[nodiscard]] Offset get_archive_end() const { return erasure_.request->erasure->archive_end; }
  /// Matches nothing if the scope has no key.
  [[nodiscard]] const ledger::KeyRedactor& get_redactor() const { return redactor_; }

  /// Whether the subscription's shards answered the erasure. Otherwise ops did, and sent no command.
  [[nodiscard]] bool was_sent() const { return erasure_.answers.front().stamp.has_value(); }
  /// Whether `ref`, of this subscription, has the key or is the entry.
  [[nodiscard]] bool matches(const AggregateRef& ref) const;
  /// Whether the state of `ref` as of `stamp` precedes the erasure. A shard answers `done` only while the key is not
  /// parked, so a later commit belongs to a new parking.
  [[nodiscard]] bool precedes(const AggregateRef& ref, const std::optional<Stamp>& stamp) const;

 private:
  ActionRecord erasure_;
  ledger::KeyRedactor redactor_;
};

}  // namespace layby::ops
