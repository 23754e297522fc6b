#include "ledger/formats.hpp"

#include <fstream>

#include <gmock/gmock.h>

#include "core/text.hpp"
#include "ledger/chunks.hpp"
#include "ledger/held.hpp"
#include "ledger/messages.hpp"
#include "ledger/state.hpp"

namespace layby::ledger {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

Entry make_full_entry() {
  return {.stamp = {Term{7}, 300},
          .topic = "t",
          .key = "\xff"s,
          .head = 1,
          .tail = 2,
          .status = Status::draining,
          .first_reason = "a",
          .latest_reason = "b",
          .failed_at = Time{3ms},
          .last_failed_at = Time{4ms},
          .next_retry_at = Time{5ms},
          .retries = 6,
          .call_count = 7,
          .retry_spec = RetrySpec{8, 9ms, 10ms},
          .partition = 11,
          .offset = 12,
          .outcome = Outcome::skipped,
          .pending_retry = "r",
          .pending_removal = PendingRemoval{"s", 13, "o", "n", RemovalKind::erased},
          .recent_action_ids = {"x"},
          .correction = {14, 15, "c"}};
}

// The bytes are transcribed from docs/formats.md. If one of these fails, the stored format has changed.
TEST(Formats, AnEntryHasItsDocumentedBytes) {
  const auto bytes = core::from_hex(
      "01"
      "07ac02"
      "0174"
      "0101ff"
      "0102"
      "03"
      "0161"
      "010162"
      "0304"
      "0105"
      "0607"
      "0108090a"
      "0b0c"
      "02"
      "010172"
      "0101730d016f016e02"
      "010178"
      "0e0f0163");
  EXPECT_EQ(encode(make_full_entry()), bytes);
  EXPECT_EQ(decode_entry(*bytes), make_full_entry());
}

TEST(Formats, ACheckpointHasItsDocumentedBytes) {
  const Checkpoint checkpoint{.stamp = {Term{-1}, 1},
                              .topics = {{"t", "i", 2}},
                              .positions = {{"t", 1, 9, {{3, "k"}, {4, std::nullopt}}}},
                              .next_command_offset = 5,
                              .next_number = SequenceNumber{6},
                              .paused = true,
                              .clean_shutdown = false,
                              .crash_count = 2,
                              .suspect = CrashSuspect{"t", 1, 3, 2},
                              .recent_action_ids = {"x"}};
  const auto bytes = core::from_hex(
      "01"
      "ffffffffffffffffff0101"
      "010174016902"
      "0101740109020301016b0400"
      "0506010002"
      "010174010302"
      "010178");
  EXPECT_EQ(encode(checkpoint), bytes);
  EXPECT_EQ(decode_checkpoint(*bytes), checkpoint);
}

TEST(Formats, AHeldRecordHasItsDocumentedBytes) {
  const Record record{
      .topic = "t", .key = "", .headers = {{"h", "v"}}, .partition = 1, .timestamp = Time{3ms}, .offset = 2};
  const auto bytes = core::from_hex(
      "01"
      "01740169010203"
      "0100"
      "010168010176"
      "00"
      "0000");
  EXPECT_EQ(encode_held({.topic = "t", .topic_id = "i", .partition = 1}, Delivery{record}.record()), bytes);
  EXPECT_EQ(HeldRecord{*bytes}.copy(), record);
}

TEST(Formats, CorruptAndNewerRecordsAreRejected) {
  const std::string bytes = encode(make_full_entry());
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode_entry(bytes.substr(0, size)), FormatError);
  EXPECT_THROW(decode_entry(bytes + "x"), FormatError);
  EXPECT_THAT([&] { decode_entry("\x02" + bytes.substr(1)); },
              ThrowsMessage<FormatError>(HasSubstr("format version 2")));
  EXPECT_THAT([] { decode_message(R"({"version": 2})"); }, ThrowsMessage<FormatError>(HasSubstr("format version 2")));
  EXPECT_THAT([] { State{}.apply_record("other", "x"); }, ThrowsMessage<FormatError>(HasSubstr("unknown key 'other'")));
  for (const char* invalid : {"", "[]", "{}", R"({"version": 1, "request_id": "", "by": "", "entry": 1})"}) {
    EXPECT_THROW(decode_message(invalid), FormatError) << invalid;
  }
}

TEST(Formats, MessagesKeepEveryField) {
  const ParkedView view = to_view(make_full_entry(), {"shop"}, {"uuid", 1, 2});
  const Action action{
      .id = "a", .kind = Action::Kind::skip_all, .subscription = {"shop"}, .ref = view.ref, .tail = 4, .by = "o"};
  for (const OpsMessage& message : {make_system_message(view), make_system_message(action),
                                    make_system_message(Resolution{.ref = view.ref, .stamp = view.stamp}),
                                    make_system_message(Answer{.result = Answer::Result::refused}),
                                    make_system_message(ShardSummary{.digest = ~0ULL, .outage = "x"})}) {
    EXPECT_EQ(decode_message(encode(message)), message);
  }
}

TEST(Formats, WireNamesMatchTheFixture) {
  std::ifstream lines{LAYBY_SOURCE_DIR "/tests/fixtures/messages-1.jsonl"};
  int line_count = 0;
  for (std::string line; std::getline(lines, line); ++line_count) EXPECT_EQ(encode(decode_message(line)), line);
  EXPECT_EQ(line_count, 34);
}

TEST(Formats, ChunksJoinUnlessCompactionRemovedOne) {
  for (const std::size_t size : {std::size_t{0}, chunk_bytes, 2 * chunk_bytes + 1}) {
    std::vector<Record> chunks;
    const std::string value(size, 'x');
    append_chunks(chunks, {"held", 0}, "1/2", value);
    for (std::size_t lost = 0; lost <= chunks.size(); ++lost) {
      ChunkAssembler joiner;
      std::optional<std::string> joined;
      for (std::size_t i = 0; i < chunks.size(); ++i) {
        if (i != lost) joined = joiner.add_chunk(parse_chunk_key(*chunks[i].key), *chunks[i].value);
      }
      EXPECT_TRUE(lost == chunks.size() ? joined == value : !joined);
    }
  }
}

TEST(Formats, InvalidActionIsRejected) {
  const Action valid{.id = "a", .kind = Action::Kind::pause, .subscription = {"shop"}, .by = "o"};
  EXPECT_NO_THROW(validate(valid));
  const auto expect_rejected = [&](auto change) {
    Action action = valid;
    change(action);
    EXPECT_THROW(validate(action), ConfigError);
  };
  expect_rejected([](Action& action) { action.id = "a/b"; });
  expect_rejected([](Action& action) { action.by = ""; });
  expect_rejected([](Action& action) { action.note.assign(max_note_bytes + 1, 'x'); });
  expect_rejected([](Action& action) { action.kind = Action::Kind::skip; });
}

}  // namespace
}  // namespace layby::ledger
