#include "ledger/archived.hpp"

#include <cstdint>
#include <format>

#include <boost/json/parse.hpp>

#include "core/json.hpp"
#include "ledger/packing.hpp"

namespace layby::ledger {

std::optional<ChunkKey> try_parse_chunk_key(const RecordView& record) try {
  return parse_chunk_key(record.key.value_or(""));
} catch (const FormatError&) {
  return std::nullopt;
}

ArchivedRecordHeader decode_archived(std::string_view bytes, std::string_view topic, Offset offset) try {
  const boost::json::value archived = boost::json::parse(bytes);
  check_version(archived.at("version").to_number<std::int64_t>(), "an archived record");
  const auto get_string = [](const boost::json::value& object, std::string_view field) {
    return std::string{object.at(field).as_string()};
  };
  const boost::json::value& record = archived.at("record");
  return {.entry_id = get_string(archived, "id"),
          .cause = get_string(archived, "cause"),
          .by = get_string(archived, "by"),
          .at = Time{Duration{archived.at("at").to_number<std::int64_t>()}},
          .topic = get_string(record, "topic"),
          .partition = record.at("partition").to_number<Partition>(),
          .offset = record.at("offset").to_number<Offset>(),
          .key = core::get_bytes(record.as_object(), "key")};
} catch (const boost::system::system_error& error) {
  throw FormatError(std::format("offset {} of {} is corrupt: {}", offset, topic, error.code().message()));
}

}  // namespace layby::ledger
