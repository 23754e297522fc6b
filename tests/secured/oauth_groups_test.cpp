#include <string>

#include <gmock/gmock.h>

#include "broker/group_heartbeats.hpp"
#include "secured/cluster.hpp"
#include "support/brokers.hpp"

namespace layby::test::secured {
namespace {

/// With OAuth, layby's own protocol client cannot log in, so only librdkafka's requests are available.
class OAuthGroups : public testing::Test {
 protected:
  OAuthGroups() { backend.create_topic({.name = topic}); }

  Broker client = layby::kafka({{"bootstrap.servers", get_listener_address("SASL_PLAINTEXT")},
                                {"security.protocol", "SASL_PLAINTEXT"},
                                {"sasl.mechanism", "OAUTHBEARER"},
                                {"enable.sasl.oauthbearer.unsecure.jwt", "true"},
                                {"sasl.oauthbearer.config", "principal=owner"}});
  broker::Backend& backend = *client.backend();
  std::string topic = make_unique_name("topic");
  std::string group = make_unique_name("group");
  broker::TopicPartition partition{topic, 0};
};

TEST_F(OAuthGroups, AMissingGroupHasNoMembers) { EXPECT_EQ(backend.get_group_member_count(group), 0); }

TEST_F(OAuthGroups, AStreamsGroupHasMembersUntilTheyLeaveAndKeepsItsOffsets) {
  backend.commit_group_offsets(group, {{partition, 7}}, "writer");
  ASSERT_NO_FATAL_FAILURE(send_heartbeat(make_streams_heartbeat(group, topic, join_epoch)));
  EXPECT_GT(backend.get_group_member_count(group), 0);

  ASSERT_NO_FATAL_FAILURE(send_heartbeat(make_streams_heartbeat(group, topic, leave_epoch)));
  EXPECT_EQ(backend.get_group_member_count(group), 0);
  EXPECT_EQ(backend.get_group_offsets(group, {&partition, 1}).at(partition), (broker::GroupOffset{7, "writer"}));
}

TEST_F(OAuthGroups, AShareGroupIsRefused) {
  ASSERT_NO_FATAL_FAILURE(send_heartbeat(make_share_heartbeat(group, topic, join_epoch)));
  EXPECT_THAT([&] { backend.get_group_member_count(group); },
              testing::ThrowsMessage<RefusedError>(
                  testing::AllOf(testing::HasSubstr(group), testing::HasSubstr("OAUTHBEARER"))));
}

}  // namespace
}  // namespace layby::test::secured
