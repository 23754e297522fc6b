#include "ledger/held.hpp"

#include <charconv>
#include <format>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>

#include "core/json.hpp"
#include "core/text.hpp"
#include "ledger/fields.hpp"
#include "ledger/packing.hpp"

namespace layby::ledger {

BOOST_DESCRIBE_STRUCT(ImportMetadata, (), (park_reason))

std::string format_held_name(const HeldRecordId& slot) {
  return std::format("{}/{}", static_cast<std::uint64_t>(slot.parking), slot.index);
}

HeldRecordId parse_held_name(std::string_view name) {
  std::uint64_t parking = 0;
  std::uint64_t index = 0;
  const char* const end = name.data() + name.size();
  const char* const slash = std::from_chars(name.data(), name.data() + name.size(), parking).ptr;
  if (slash != end) std::from_chars(slash + 1, end, index);
  const HeldRecordId slot{SequenceNumber{parking}, index};
  if (format_held_name(slot) != name) {
    throw FormatError(std::format("invalid held record name '{}': layby did not write it",
                                  core::escape_control_chars(core::truncate_utf8(name, 80))));
  }
  return slot;
}

std::string encode_held(const Origin& origin, const RecordView& record, const std::optional<ImportMetadata>& imported) {
  return pack(origin.topic, origin.topic_id, origin.partition, record.offset, record.timestamp, record.key,
              record.headers.span(), record.value, origin.correction, imported);
}

std::pair<Partition, Offset> decode_held_position(std::string_view bytes) {
  Unpacker in{bytes, "a held record"};
  [[maybe_unused]] const auto topic = in.read<std::string_view>();
  [[maybe_unused]] const auto topic_id = in.read<std::string_view>();
  return {in.read<Partition>(), in.read<Offset>()};
}

HeldRecord::HeldRecord(std::string bytes) : bytes_(std::move(bytes)) {
  Unpacker in{bytes_, "a held record"};
  in.get(origin.topic);
  in.get(origin.topic_id);
  in.get(origin.partition);
  in.get(record_.offset);
  in.get(record_.timestamp);
  in.get(record_.key);
  in.get(headers_);
  in.get(record_.value);
  in.get(origin.correction);
  in.get(imported);
  in.expect_end();
  record_.headers = headers_;
}

std::string format_archive_name(Partition shard, const HeldRecordId& slot, const PendingRemoval& skip) {
  return std::format("{}/{}/{}", shard, format_held_name(slot), skip.id);
}

std::string encode_archived(const Record& record, std::string_view parked_id, const Entry& entry, Time at) {
  boost::json::object object{{"version", format_version},
                             {"id", parked_id},
                             {"cause", get_wire_name(entry.pending_removal->kind)},
                             {"reason", entry.reason()},
                             {"by", entry.pending_removal->by},
                             {"note", entry.pending_removal->note},
                             {"action", entry.pending_removal->id},
                             {"at", at.time_since_epoch().count()}};
  if (const auto cause = entry.get_cause())
    object["failure_cause"] = core::truncate_utf8(cause->text, std::string::npos);
  object["record"] = core::to_json(record);
  return boost::json::serialize(object);
}

}  // namespace layby::ledger
