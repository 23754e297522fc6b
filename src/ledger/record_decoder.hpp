#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "ledger/formats.hpp"
#include "ledger/imports.hpp"
#include "ledger/lifecycle_state.hpp"

/// Decodes a record of the ledger topic by its key. String views point into the record.
namespace layby::ledger {

/// The value stays encoded, because most readers need only its header.
struct EntryRecord {
  SequenceNumber number{};
  /// None in a tombstone.
  std::optional<std::string_view> value;
  std::string_view extensions;

  /// Requires a `value`. Throws FormatError.
  [[nodiscard]] Entry decode() const { return decode_entry(std::string{*value}.append(extensions)); }
};

struct OutboxRecord {
  SequenceNumber number{};
  /// For `decode_message`. None in a tombstone.
  std::optional<std::string_view> value;
};

struct ImportProgressRecord {
  /// Of the dead-letter topic.
  std::string_view topic_id;
  ImportProgress progress;
};

/// A record whose key this version does not know.
struct UnknownRecord {
  /// True if the key starts with `optional_prefix`.
  bool ignorable = false;
};

using LedgerRecord =
    std::variant<UnknownRecord, Manifest, Checkpoint, LifecycleState, EntryRecord, OutboxRecord, ImportProgressRecord>;

/// `extensions` is the record's extension section. Throws FormatError.
LedgerRecord decode_record(std::string_view key, std::optional<std::string_view> value, std::string_view extensions);
LedgerRecord decode_record(const RecordView& record);

/// None if `record` is another alternative of LedgerRecord than `T`.
template <class T>
std::optional<T> decode_record_as(const RecordView& record) {
  LedgerRecord decoded = decode_record(record);
  T* value = std::get_if<T>(&decoded);
  return value != nullptr ? std::optional{std::move(*value)} : std::nullopt;
}

}  // namespace layby::ledger
