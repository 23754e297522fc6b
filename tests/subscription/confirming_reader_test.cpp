#include <atomic>
#include <memory>

#include <boost/scope/scope_exit.hpp>

#include "subscription/faulty_backend.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::subscription {
namespace {

class BatchConfirmation : public NodeTest {};
LAYBY_ON_BOTH_BROKERS(BatchConfirmation);

TEST_P(BatchConfirmation, DoesNotWaitForABlockedOffsetRequest) {
  topic = make_topic(1);
  const auto faulty = std::make_shared<FaultyBackend>(connect());
  std::atomic<bool> is_blocked = false;
  faulty->before_bounds = [&](const broker::TopicPartition& partition) {
    if (partition.topic == topic) is_blocked.wait(true);
  };
  RunningNode node{Broker{faulty}, service, make_default_subscription(), recorder.make_handler(), options};
  produce({"a"});
  ASSERT_TRUE(recorder.wait_for_record_count(1));

  is_blocked = true;
  const boost::scope::scope_exit unblock{[&] {
    is_blocked = false;
    is_blocked.notify_all();
  }};
  produce(Values(2'000, "b"));
  EXPECT_TRUE(recorder.wait_for_record_count(2'001));
}

}  // namespace
}  // namespace layby::subscription
