#include <string>
#include <vector>

#include "subscription/node_fixture.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class MovedKeyStatus : public SystemFixture {};
LAYBY_ON_EMBEDDED(MovedKeyStatus);

TEST_P(MovedKeyStatus, AWaitingEntryIsListedWithoutAWarningAndDrainsAfterASkip) {
  start_ops();
  subscription::HandlerRecorder journal;
  journal.fail_on({"first"});
  broker().produce(std::vector<Record>{{.topic = topic, .key = "a", .value = "first", .partition = 3}});
  const subscription::RunningNode node{
      connect(), service, {.topics = {topic}, .start = earliest}, journal.make_handler(), {.context = context}};
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 1; }));
  const std::string failed_entry = get_string_field(list_entries().at(0), "id");

  backend().delete_topic(topic);
  broker().create_topic(topic, 2);
  broker().produce(std::vector<Record>{{.topic = topic, .key = "a", .value = "second", .partition = 1}});
  ASSERT_TRUE(wait_until(
      [&] { return run_client_command({"status"}).out.contains("[0,1,2,3]: the topic " + topic + " was deleted"); }));
  ASSERT_EQ(run_client_command({"accept-gap", service, "--yes"}).status, 0);
  ASSERT_TRUE(wait_until([&] { return list_entries({"--key", "a"}).size() == 2; }));
  EXPECT_THAT(get_string_field(list_entries({"--status", "draining"}).at(0), "reason"),
              HasSubstr("earlier records in shard 3"));
  EXPECT_THAT(run_client_command({"status"}).out, Not(HasSubstr("warning")));

  ASSERT_EQ(run_client_command({"parked", "skip", failed_entry, "--yes"}).status, 0);
  ASSERT_TRUE(journal.wait_for_record_count(1));
  EXPECT_EQ(journal.get_values(), subscription::Values{"second"});
}

}  // namespace
}  // namespace layby::test
