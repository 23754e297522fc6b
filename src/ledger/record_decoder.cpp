#include "ledger/record_decoder.hpp"

#include "core/number.hpp"
#include "ledger/extension_header.hpp"

namespace layby::ledger {
namespace {

std::optional<SequenceNumber> parse_numbered_key(std::string_view prefix, std::string_view key) {
  if (!key.starts_with(prefix)) return std::nullopt;
  const auto number = core::parse_number<std::uint64_t>(key.substr(prefix.size()));
  return number ? std::optional{SequenceNumber{*number}} : std::nullopt;
}

}  // namespace

LedgerRecord decode_record(std::string_view key, std::optional<std::string_view> value, std::string_view extensions) {
  if (const auto number = parse_numbered_key(entry_prefix, key)) return EntryRecord{*number, value, extensions};
  if (const auto number = parse_numbered_key(outbox_prefix, key)) return OutboxRecord{*number, value};

  const std::string_view bytes = value.value_or("");
  if (key == checkpoint_key) return decode_checkpoint(std::string{bytes}.append(extensions));
  if (key == lifecycle_key) return decode_lifecycle_state(std::string{bytes}.append(extensions));
  if (key == manifest_key) return decode_manifest(bytes);
  if (key.starts_with(import_prefix))
    return ImportProgressRecord{key.substr(import_prefix.size()), decode_import_progress(bytes)};
  return UnknownRecord{.ignorable = key.starts_with(optional_prefix)};
}

LedgerRecord decode_record(const RecordView& record) {
  return decode_record(record.key.value_or(""), record.value, find_extensions(record));
}

}  // namespace layby::ledger
