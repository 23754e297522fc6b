#include <gmock/gmock.h>

#include "fake_service_fixture.hpp"
#include "ledger/chunks.hpp"
#include "ledger/held.hpp"

namespace layby::ops {
namespace {

using testing::HasSubstr;
using testing::Not;

class RepairApi : public FakeServiceFixture {
 protected:
  RepairApi() {
    for (const broker::TopicSpec& spec : topics.make_specs(1)) backend().create_topic(spec);
  }
  void archive_record(std::uint64_t number, const std::string& key) const {
    const ledger::Entry entry{.pending_removal = ledger::PendingRemoval{.id = "skip", .by = "operator"}};
    const Record record{.topic = "orders", .key = key, .value = "a secret", .headers = {{"h", "a secret"}}};
    std::vector<Record> chunks;
    ledger::append_chunks(chunks, {topics.archive(), 0},
                          ledger::format_archive_name(0, {ledger::SequenceNumber{number}}, *entry.pending_removal),
                          ledger::encode_archived(record, get_entry_id(this->make_entry(number)), entry, base_time));
    broker().produce(chunks);
  }

  std::string subscription_query = "?service=" + subscription.service + "&subscription=default";
  std::optional<ReplicaClient> replica{std::in_place, broker(), context};
};
LAYBY_ON_BOTH_BROKERS(RepairApi);

TEST_P(RepairApi, AViewerListsTheArchiveAndSeesNoPayload) {
  archive_record(1, "a");
  archive_record(2, "\xff");
  const http::Response first =
      replica->send_request({.target = "/v1/archive" + subscription_query + "&limit=1"}, "viewer-token");
  EXPECT_THAT(first.body, Not(HasSubstr("secret")));
  const json::value page = json::parse(first.body);
  EXPECT_EQ(page.at("total"), 2);
  EXPECT_EQ(page.at("records").at(0).at("key_base64"), "/w==");
  const json::value second_page =
      replica->get_json("/v1/archive" + subscription_query + "&after=" + get_string(page.at("next")));
  EXPECT_EQ(second_page.at("records").at(0).at("key"), "a");
  EXPECT_TRUE(second_page.at("next").is_null());

  EXPECT_EQ(replica->send_request({.target = "/v1/archive/records" + subscription_query}, "viewer-token").status, 403);
  EXPECT_EQ(replica->get_json("/v1/archive/records" + subscription_query + "&key=a").at("records").at(0).at("value"),
            "a secret");
  EXPECT_EQ(replica->send_request({.target = "/v1/archive" + subscription_query + "&after=1"}).status, 400);
}

TEST_P(RepairApi, AReplacementIsSentOnceAndItsIdIsBoundToOneValue) {
  publish_message(make_entry(1));
  ASSERT_TRUE(replica->wait_for_entry_state(make_entry(1), "open"));
  const std::string target = "/v1/entries/" + get_entry_id(make_entry(1)) + "/replace?action=";
  const auto send_replacement = [&](const std::string& value) {
    return json::parse(replica->send_request({"POST", target + "fix", {}, value}).body);
  };
  EXPECT_EQ(replica->send_request({"POST", target + "fix", {}, "fixed"}, "viewer-token").status, 403);
  EXPECT_EQ(replica->send_request({"POST", target + "not%20an%20id", {}, "fixed"}).status, 400);
  EXPECT_EQ(send_replacement("fixed").at("result"), "pending");
  ASSERT_TRUE(test::wait_until([&] { return replica->send_request({.target = "/v1/actions/fix"}).status == 200; }));
  EXPECT_EQ(send_replacement("fixed").at("result"), "pending");
  EXPECT_EQ(send_replacement("another").at("result"), "refused");
  EXPECT_EQ(read_all(topics.parcels()).size(), 1U);
  ASSERT_TRUE(test::wait_until([&] { return read_commands().size() == 1; }));
  EXPECT_EQ(read_commands()[0].parcel->size, 5U);
}

TEST_P(RepairApi, AnErasureKeepsLaterRecordsAndSurvivesALeaderChange) {
  ParkedView later = make_entry(2, 9);
  later.ref.key = make_entry(1).ref.key;
  const std::string key = *later.ref.key;
  publish_message(make_entry(1));
  archive_record(1, key);
  const json::object erase{{"action", "gone"},
                           {"kind", "erase"},
                           {"service", subscription.service},
                           {"key", key},
                           {"archive_end", replica->get_json("/v1/archive" + subscription_query).at("end")}};
  replica->submit_action(erase);
  ASSERT_TRUE(test::wait_until([&] { return read_commands().size() == 1; }));
  archive_record(2, key);
  publish_message(later);

  ReplicaClient successor{broker(), context};
  const Action command = read_commands()[0];
  replica.reset();
  publish_message(make_answer(command, Answer::Result::done, 5));
  EXPECT_EQ(successor.submit_action(erase, "30s").at("detail"), "archived records erased: 1; entries erased: 1");
  EXPECT_EQ(successor.get_entry_state(make_entry(1)), "ERASED");
  EXPECT_EQ(successor.get_entry_state(later), "open");
  EXPECT_EQ(successor.get_json("/v1/archive" + subscription_query).at("records").at(0).at("entry"),
            get_entry_id(make_entry(2)).c_str());
  EXPECT_EQ(successor.get_json("/v1/archive" + subscription_query).at("total"), 1);
}

}  // namespace
}  // namespace layby::ops
