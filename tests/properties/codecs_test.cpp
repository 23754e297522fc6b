#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "broker/embedded/chunk.hpp"
#include "cli/io/record_line.hpp"
#include "core/json.hpp"
#include "core/time.hpp"
#include "election/codec.hpp"
#include "ledger/chunks.hpp"
#include "ledger/held.hpp"
#include "ledger/imports.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/messages.hpp"
#include "ops/formats/formats.hpp"
#include "properties/arbitrary.hpp"

namespace layby::test {
namespace {

/// Checks the round trip, and that a truncation at any length throws FormatError.
template <class T, class Decode>
void check_codec(const T& value, const std::string& bytes, Decode decode) {
  RC_ASSERT((decode(bytes) == value) == true);
  RC_ASSERT_THROWS_AS(decode(bytes.substr(0, generate_int(0, static_cast<int>(bytes.size())))), FormatError);
}

/// Like `check_codec`, for a value whose extension section may be absent.
template <class T, class Decode>
void check_extended_codec(const T& value, Decode decode) {
  const std::string bytes = encode(value);
  RC_ASSERT((decode(bytes + encode_extensions(value)) == value) == true);
  check_codec(decode(bytes), bytes, decode);
}

Record generate_stored_record() {
  auto record = binary_values.generate<Record>();
  record.topic = "orders";
  record.partition = binary_values.generate<Partition>();
  record.timestamp = binary_values.generate<Time>();
  record.offset = generate_int(0, 1 << 30);
  return record;
}

RC_GTEST_PROP(Codec, OfManifests, ()) {
  auto manifest = binary_values.generate<ledger::Manifest>();
  manifest.shard_count = generate_int(1, 1025);
  check_codec(manifest, encode(manifest), ledger::decode_manifest);
}

RC_GTEST_PROP(Codec, OfCheckpoints, ()) {
  const auto checkpoint = binary_values.generate<ledger::Checkpoint>();
  check_extended_codec(checkpoint, ledger::decode_checkpoint);
}

RC_GTEST_PROP(Codec, OfStandingsAndImports, ()) {
  const auto standing = binary_values.generate<ledger::LifecycleState>();
  check_extended_codec(standing, ledger::decode_lifecycle_state);
  const auto mark = binary_values.generate<ledger::ImportProgress>();
  check_codec(mark, encode(mark), ledger::decode_import_progress);
  auto consignment = binary_values.generate<ledger::ImportBatch>();
  for (ledger::DeadLetter& letter : consignment.dead_letters)
    letter.record = ledger::encode_held({}, {.value = letter.record});
  const ledger::ImportBatch decoded = ledger::decode_import_batch(encode(consignment));
  RC_ASSERT(decoded.dead_letters.size() == consignment.dead_letters.size() && encode(decoded) == encode(consignment));
}

RC_GTEST_PROP(Codec, OfEntries, ()) {
  auto entry = binary_values.generate<ledger::Entry>();
  if (entry.head > entry.tail) std::swap(entry.head, entry.tail);
  const std::string bytes = encode(entry);
  check_extended_codec(entry, ledger::decode_entry);
  const ledger::EntryHeader outline = ledger::decode_entry_header(bytes);
  RC_ASSERT(outline.stamp == entry.stamp && outline.topic == entry.topic && outline.key == entry.key &&
            outline.head == entry.head && outline.tail == entry.tail);
}

RC_GTEST_PROP(Codec, OfEmbeddedChunksAndHeldRecords, ()) {
  std::vector<Record> records;
  broker::embedded::Chunk chunk;
  for (int count = generate_int(1, 5); count > 0; --count) {
    const Record& record = records.emplace_back(generate_stored_record());
    chunk.add(record, record.offset, *record.timestamp);
  }
  broker::embedded::ChunkView decoder;
  const std::vector<RecordView> views = decoder.decode(chunk.bytes);
  RC_ASSERT(views.size() == records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    check_codec(record, ledger::encode_held({.topic = record.topic, .partition = *record.partition}, views[i]),
                [](std::string bytes) { return ledger::HeldRecord{std::move(bytes)}.copy(); });
  }
}

RC_GTEST_PROP(Codec, OfValuesInChunks, ()) {
  std::string value(generate_int(0, 4) * ledger::chunk_bytes + generate_int(0, 3), 'x');
  value.resize(value.size() - std::min<std::size_t>(value.size(), generate_int(0, 2)));
  for (std::size_t index = 0; index < value.size(); index += 9973) value[index] = static_cast<char>(index);
  const std::string name = ledger::format_held_name(binary_values.generate<ledger::HeldRecordId>());
  std::vector<Record> chunks;
  std::vector<Record> tombstones;
  ledger::append_chunks(chunks, {"held", 0}, name, value);
  ledger::append_tombstones(tombstones, {"held", 0}, name, value.size());
  RC_ASSERT(std::ranges::equal(chunks, tombstones, {}, &Record::key, &Record::key));

  ledger::ChunkAssembler joiner;
  std::optional<std::string> joined;
  for (const Record& chunk : chunks) {
    RC_ASSERT(!joined.has_value());
    const ledger::ChunkKey key = ledger::parse_chunk_key(*chunk.key);
    RC_ASSERT(ledger::format_held_name(ledger::parse_held_name(key.name)) == name);
    joined = joiner.add_chunk(key, *chunk.value);
  }
  RC_ASSERT((joined == value) == true);
}

RC_GTEST_PROP(Codec, OfMessages, ()) {
  auto message = text_values.generate<OpsMessage>();
  if (auto* view = std::get_if<ParkedView>(&message.body))
    view->ref.key = binary_values.generate<std::optional<std::string>>();
  check_codec(message, ledger::encode(message), ledger::decode_message);
}

RC_GTEST_PROP(Codec, OfTheOpsLog, ()) {
  const auto change = text_values.generate<ops::Change>();
  check_codec(change.state, *to_record(change, ops::Topics{{}, "ops"}).value,
              [](const std::string& bytes) { return ops::decode_change(bytes).value().state; });
}

RC_GTEST_PROP(Codec, OfElections, ()) {
  const auto generate_name = [] { return "n" + core::truncate_utf8(text_values.generate<std::string>(), 240); };
  const MemberId member{generate_name()};
  const election::Key key{Role{generate_name()}, binary_values.generate<bool>() ? std::optional{member} : std::nullopt};
  const election::RegistrationValue registration{member, binary_values.generate<Time>()};
  const FencingToken token{generate_int(0, 1 << 30), static_cast<std::int16_t>(generate_int(0, 1 << 15))};
  const Lease lease{member, token, binary_values.generate<Time>(), binary_values.generate<Time>()};
  check_codec(key, encode(key), election::decode_key);
  check_codec(registration, encode(registration), election::decode_registration);
  check_codec(lease, election::encode(lease), election::decode_lease);
  RC_ASSERT(FencingToken::parse(token.str()) == token);
}

RC_GTEST_PROP(Codec, OfJsonLines, ()) {
  const Record record = generate_stored_record();
  const Record decoded = cli::parse_json_line(boost::json::serialize(core::to_json(record)));
  RC_ASSERT(decoded.key == record.key && decoded.value == record.value && decoded.headers == record.headers);
}

RC_GTEST_PROP(Codec, OfText, ()) {
  const auto bytes = binary_values.generate<std::string>();
  RC_ASSERT(core::from_hex(core::to_hex(bytes)).value() == bytes);
  RC_ASSERT(core::from_base64(core::to_base64(bytes)).value() == bytes);
  const auto limit = static_cast<std::size_t>(generate_int(3, 100));
  const std::string text = core::truncate_utf8(bytes, limit);
  RC_ASSERT(core::is_utf8(text) && text.size() <= limit);
  const std::string line = core::escape_control_chars(bytes);
  RC_ASSERT(core::is_utf8(line) && std::ranges::none_of(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }));
}

RC_GTEST_PROP(Codec, OfTimes, ()) {
  const Duration duration = std::chrono::days{generate_int(0, 3650)} + Duration{generate_int(0, 86'400'000)};
  RC_ASSERT(core::parse_duration(core::format_duration(duration)).count() == duration.count());
  const Time time{duration * generate_int(1, 100)};
  RC_ASSERT((core::parse_time(core::format_time(time)) == time) == true);
}

}  // namespace
}  // namespace layby::test
