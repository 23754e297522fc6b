#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "broker/backend.hpp"
#include "ledger/encoded_table.hpp"
#include "ledger/formats.hpp"
#include "ledger/imports.hpp"
#include "ledger/lifecycle_state.hpp"

namespace layby::ledger {

/// The committed content of one ledger partition: the fold of its records. Not thread-safe.
class State {
 public:
  /// `extensions` is the record's extension section. Throws FormatError.
  void apply_record(std::string_view key, std::optional<std::string_view> value, std::string_view extensions = {});

  [[nodiscard]] const std::optional<Manifest>& manifest() const { return manifest_; }
  [[nodiscard]] const std::optional<Checkpoint>& checkpoint() const { return checkpoint_; }
  [[nodiscard]] const LifecycleState& lifecycle() const { return lifecycle_; }
  /// Read them with `decode_entry`.
  [[nodiscard]] const EncodedTable& entries() const { return entries_; }
  /// Undelivered resolutions and answers, oldest first. Read them with `decode_message`.
  [[nodiscard]] const EncodedTable& outbox() const { return outbox_; }

  [[nodiscard]] std::optional<Entry> find_entry(SequenceNumber number) const;
  /// Its views are valid until the next `apply`.
  [[nodiscard]] std::optional<EntryHeader> find_entry_header(SequenceNumber number) const;
  /// For the dead-letter topic with this id.
  [[nodiscard]] ImportProgress get_import_progress(const std::string& topic_id) const;
  [[nodiscard]] std::uint64_t held_count() const { return held_count_; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

 private:
  void apply_entry(SequenceNumber number, std::optional<std::string_view> value);

  std::optional<Manifest> manifest_;
  std::optional<Checkpoint> checkpoint_;
  LifecycleState lifecycle_;
  EncodedTable entries_;
  EncodedTable outbox_;
  std::map<std::string, ImportProgress> imports_;
  std::uint64_t held_count_ = 0;
  std::uint64_t digest_ = 0;
};

/// Reads every record that was committed to a ledger partition before the call. None if stopped.
std::optional<State> read_state(broker::Backend& backend, const broker::TopicPartition& partition,
                                const std::stop_token& stop = {});

}  // namespace layby::ledger
