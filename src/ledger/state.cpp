#include "ledger/state.hpp"

#include <format>
#include <utility>

#include "broker/scan.hpp"
#include "core/text.hpp"
#include "ledger/extension_header.hpp"
#include "ledger/record_decoder.hpp"

namespace layby::ledger {

void State::apply_record(std::string_view key, std::optional<std::string_view> value, std::string_view extensions) {
  LedgerRecord record = decode_record(key, value, extensions);
  if (const auto* entry = std::get_if<EntryRecord>(&record)) {
    std::string extended;
    if (value && !extensions.empty()) value = extended.append(*value).append(extensions);
    apply_entry(entry->number, value);
  } else if (const auto* message = std::get_if<OutboxRecord>(&record)) {
    outbox_.set(message->number, message->value);
  } else if (auto* checkpoint = std::get_if<Checkpoint>(&record)) {
    checkpoint_ = std::move(*checkpoint);
  } else if (auto* imported = std::get_if<ImportProgressRecord>(&record)) {
    imports_[std::string{imported->topic_id}] = std::move(imported->progress);
  } else if (auto* lifecycle = std::get_if<LifecycleState>(&record)) {
    lifecycle_ = std::move(*lifecycle);
  } else if (auto* manifest = std::get_if<Manifest>(&record)) {
    manifest_ = std::move(*manifest);
  } else if (!std::get<UnknownRecord>(record).ignorable) {
    throw FormatError(
        std::format("the ledger has a record with the unknown key '{}': a newer layby or another program wrote it",
                    core::escape_control_chars(core::truncate_utf8(key, 80))));
  }
}

void State::apply_entry(SequenceNumber number, std::optional<std::string_view> value) {
  if (const auto old_header = find_entry_header(number)) {
    held_count_ -= old_header->tail - old_header->head;
    digest_ ^= compute_entry_digest(static_cast<std::uint64_t>(number), old_header->stamp);
  }
  if (value) {
    const EntryHeader new_header = decode_entry_header(*value);
    held_count_ += new_header.tail - new_header.head;
    digest_ ^= compute_entry_digest(static_cast<std::uint64_t>(number), new_header.stamp);
  }
  entries_.set(number, value);
}

std::optional<EntryHeader> State::find_entry_header(SequenceNumber number) const {
  const auto bytes = entries_.find(number);
  return bytes ? std::optional{decode_entry_header(*bytes)} : std::nullopt;
}

std::optional<Entry> State::find_entry(SequenceNumber number) const {
  const auto bytes = entries_.find(number);
  return bytes ? std::optional{decode_entry(*bytes)} : std::nullopt;
}

ImportProgress State::get_import_progress(const std::string& topic_id) const {
  const auto progress = imports_.find(topic_id);
  return progress == imports_.end() ? ImportProgress{} : progress->second;
}

std::optional<State> read_state(broker::Backend& backend, const broker::TopicPartition& partition,
                                const std::stop_token& stop) {
  State state;
  const auto apply_record = [&](const RecordView& record) {
    state.apply_record(record.key.value_or(""), record.value, find_extensions(record));
    return true;
  };
  if (!broker::scan_all(backend, partition, apply_record, stop)) return std::nullopt;
  return state;
}

}  // namespace layby::ledger
