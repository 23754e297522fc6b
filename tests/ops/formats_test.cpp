#include <fstream>
#include <set>

#include <gmock/gmock.h>

#include "ledger/messages.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

Command decode(const Record& record) { return decode_command({.key = record.key, .value = record.value}); }
Command decode(const ParkedView& view) { return decode(ledger::to_record(ledger::make_system_message(view), "topic")); }

TEST(OpsFormats, ARecordOfVersionOneIsStillRead) {
  const auto change = decode_change(R"({"version":1,"event":"parked","at":1800000000000,"added_later":true,
    "entry":{"id":"0123456789abcdef0123","stay":0,"resolution":null,"closed_at":0,
      "view":{"subscription":{"service":"orders","name":"charge"},
        "ref":{"topic":"payments","key":"key-1","parking":{"ledger":"first-ledger","shard":0,"number":1}},
        "status":"scheduled","first_reason":"bank is down","reason":"bank is down","failed_at":1800000000001,
        "last_failed_at":1800000000001,"next_retry_at":null,"retries":0,"retry_spec":null,"head":0,"tail":3,
        "partition":0,"offset":-1,"replaced":0,"stamp":{"term":1,"sequence":1}}}})");
  EXPECT_EQ(std::get<Entry>(change->state), (Entry{"0123456789abcdef0123", make_parked_view(1)}));
}

TEST(OpsFormats, EachKindOfStateIsWrittenAsVersionOneWroteIt) {
  std::ifstream lines{LAYBY_SOURCE_DIR "/tests/fixtures/ops-log-1.txt"};
  std::set<std::size_t> kinds;
  for (std::string key, value; std::getline(lines >> key >> std::ws, value);) {
    const Change change = decode_change(value).value();
    const Record written = to_record(change, Topics{{}, "ops"});
    EXPECT_EQ(written.key, key);
    EXPECT_EQ(written.value, value);
    kinds.insert(change.state.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<decltype(Change::state)>);
}

TEST(OpsFormats, AnUnknownKindOfAlertIsIgnored) {
  const auto change = decode_change(R"({"version":1,"event":"alerted","at":0,"alerts":{
    "news":[{"kind":"novel"},{"kind":"parked","service":"shop","subscription":"default","count":2}],
    "marks":[{"kind":"novel"}],"outgoing":{"id":"m","at":0,"alerts":[{"kind":"novel"}]}}})");
  EXPECT_EQ(std::get<AlertState>(change->state),
            (AlertState{.pending_alerts = {{Alert::Kind::parked, {"shop"}, 2}}, .outgoing = AlertMessage{"m"}}));
}

TEST(OpsFormats, TheStateOfAnUnknownEventIsRead) {
  const auto change =
      decode_change(R"({"version":1,"event":"novel","at":0,"cursor":{"topic_id":"t","next":7,"inherited":0}})");
  EXPECT_EQ(change->event, Event::unknown);
  EXPECT_EQ(std::get<Cursor>(change->state).next_offset, 7);
}

TEST(OpsFormats, AnUnknownKindIsIgnoredAndANewerVersionIsRejected) {
  EXPECT_FALSE(decode_change(R"({"version":1,"event":"started","at":0,"novelty":{}})"));
  EXPECT_THROW(decode_change(R"({"version":2})"), IntegrityError);
  EXPECT_THROW(decode_change(R"({"version":1,"event":"parked","at":0,"entry":7})"), FormatError);
  EXPECT_THROW(decode_change("\xff"), FormatError);
}

TEST(OpsFormats, OversizedCommandsAreTruncatedOrRejected) {
  const Request request{make_action(make_parked_view(1), "a"), 2};
  EXPECT_EQ(std::get<Request>(decode(to_record(request, Topics{{}, "ops"}))), request);

  ParkedView view = make_parked_view(1);
  view.reason = std::string(900'000, 'r');
  EXPECT_EQ(std::get<ParkedView>(std::get<OpsMessage>(decode(view)).body).reason.size(), ledger::max_reason_bytes);
  view.ref.key = std::string(40'000, 'k');
  EXPECT_THROW(decode(view), FormatError);
  EXPECT_THROW(decode(make_parked_view(1, 1, {"Not a name"})), FormatError);
  EXPECT_THROW(decode(Record{}), FormatError);
}

TEST(OpsEntryVersion, IncludesAnEmptyRange) {
  EXPECT_EQ(EntryVersion::from(Entry{.id = "id", .view = {.head = 1, .tail = 1}}).to_string(), "id@1:1");
}

TEST(OpsEntryVersion, RoundTrips) {
  const std::string id = "0123456789abcdef0123";
  for (const char* suffix : {"", "@3", "@0:9", ".2", ".2@3:4"})
    EXPECT_EQ(EntryVersion::parse(id + suffix).to_string(), id + suffix);
  for (const char* suffix : {"0", "@", "@-1", ":4", "@1x", " ", "@99999999999999999999"}) {
    EXPECT_THROW(EntryVersion::parse(id + suffix), ConfigError) << suffix;
  }
  EXPECT_THROW(EntryVersion::parse("order-17"), ConfigError);
}

}  // namespace
}  // namespace layby::ops
