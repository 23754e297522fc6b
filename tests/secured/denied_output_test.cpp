#include <algorithm>
#include <string>
#include <vector>

#include "broker/inspector.hpp"
#include "secured/cluster.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::test::secured {
namespace {

using subscription::RunningNode;
using testing::AllOf;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;

class DeniedOutput : public subscription::NodeTest {
 protected:
  /// Creates the subscription as the administrator, and lets the user "service" run it.
  void set_up_subscription() {
    Node node{kafka({{"bootstrap.servers", get_kafka_address()}}, log_to_stderr(), names), service, options};
    node.subscribe(make_subscription(), recorder.make_handler());
    node.run_until_idle();
    for (const char* operation : {"Read", "Write", "DescribeConfigs"}) {
      set_acl({"User:service", "Topic", names.prefix, "prefixed", operation}, true);
    }
    set_acl({"User:service", "Topic", topic, "literal", "Read"}, true);
    set_acl({"User:service", "Group", names.prefix, "prefixed", "Read"}, true);
    set_acl({"User:service", "TransactionalId", names.prefix, "prefixed", "Write"}, true);
  }

  [[nodiscard]] Subscription make_subscription() const {
    return {.topics = {topic}, .start = earliest, .group = names.prefix + "-group"};
  }

  void set_write_access(const std::string& name, bool allowed) {
    set_acl({"User:service", "Topic", name, "literal", "Describe"}, true);
    set_acl({"User:service", "Topic", name, "literal", "DescribeConfigs"}, true);
    set_acl({"User:service", "Topic", name, "literal", "Write"}, allowed);
    const std::vector<broker::Grant> grants{{.name = name, .operation = broker::Operation::describe_configs},
                                            {.name = name, .operation = broker::Operation::write}};
    const std::vector expected{broker::Access::allowed, allowed ? broker::Access::allowed : broker::Access::denied};
    ASSERT_TRUE(wait_until(
        [&] { return broker::find_inspector(*restricted.backend())->get_access_results(grants) == expected; }));
  }

  std::string prefix = make_unique_name("team");
  Names names{.prefix = prefix, .coordination_topic = prefix + "-leases"};
  Broker restricted = kafka(make_sasl_settings("PLAIN", "service"), log_to_stderr(), names);
};
LAYBY_ON_KAFKA(DeniedOutput);

TEST_P(DeniedOutput, ParksOnlyItsKeyWhetherTheAclIsMissingOrRevoked) {
  topic = make_topic();
  set_up_subscription();
  const std::string allowed_topic = make_topic();
  const std::string denied_topic = make_topic();
  const std::string revoked_topic = make_topic();
  set_write_access(allowed_topic, true);
  set_write_access(denied_topic, false);
  set_write_access(revoked_topic, true);
  const auto handler = [&](const Delivery& delivery) {
    const auto key = delivery.key();
    return ok({{.topic = key == "a" ? allowed_topic : key == "d" ? denied_topic : revoked_topic, .value = "x"}});
  };

  produce({"a1", "d1", "r1"});
  RunningNode node{restricted, service, make_subscription(), handler, options};
  ASSERT_TRUE(node.wait_for_held_count(1));
  ASSERT_TRUE(wait_until([&] { return read_all(allowed_topic).size() + read_all(revoked_topic).size() == 2; }));
  EXPECT_EQ(node.get_metrics().front().totals.shard_restarts, 0U);

  set_write_access(revoked_topic, false);
  produce({"r2", "a2"});
  ASSERT_TRUE(node.wait_for_held_count(2));
  EXPECT_TRUE(wait_until([&] { return read_all(allowed_topic).size() == 2; }));
  EXPECT_THAT(node.list_parked(), AllOf(SizeIs(2), Each(Field(&ParkedView::reason, HasSubstr("lacks the ACL Write")))));
  EXPECT_EQ(node.get_metrics().front().totals.shard_restarts, 1U);
}

}  // namespace
}  // namespace layby::test::secured
