#include <atomic>
#include <format>
#include <mutex>
#include <string>
#include <vector>

#include "subscription/node_fixture.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

class HangingCalls : public NodeTest {
 protected:
  HangingCalls() { topic = make_topic(2); }

  void produce_keys(const std::string& prefix, int count) const {
    std::vector<Record> records;
    records.reserve(count);
    for (int index = 0; index < count; ++index) {
      records.push_back({.topic = topic, .key = prefix + std::to_string(index), .value = prefix});
    }
    broker().produce(records);
  }

  [[nodiscard]] Subscription make_subscription() {
    options.drain_timeout = 0s;
    return {.topics = {topic}, .start = earliest, .timeout = 10min};
  }
};
LAYBY_ON_EMBEDDED(HangingCalls);

TEST_P(HangingCalls, OfABlockingHandlerLeaveThreadsForHealthyKeys) {
  std::atomic<int> hanging_count = 0;
  std::atomic<bool> released = false;
  RunningNode node{broker(), service, make_subscription(),
                   [&](const Delivery& delivery) {
                     if (delivery.value() == "hang") {
                       ++hanging_count;
                       released.wait(false);
                     }
                     return ok();
                   },
                   options};
  produce_keys("hang", 100);
  EXPECT_TRUE(test::wait_until([&] { return hanging_count >= 48; }));
  produce_keys("healthy", 50);
  EXPECT_TRUE(test::wait_until([&] { return node.get_counts().handled == 50; }));
  released = true;
  released.notify_all();
}

// The short calls make the workers take many records at once.
TEST_P(HangingCalls, DoNotDelayTheRecordsThatWereTakenWithThem) {
  constexpr std::uint64_t healthy_count = 3000;
  for (int round = 0; round < 10; ++round) {
    produce_keys(std::format("healthy-{}-", round), healthy_count / 10);
    produce_keys(std::format("hang-{}-", round), 1);
  }
  std::atomic<bool> released = false;
  RunningNode node{broker(), service, make_subscription(),
                   [&](const Delivery& delivery) {
                     if (delivery.value().starts_with("hang")) released.wait(false);
                     return ok();
                   },
                   options};
  EXPECT_TRUE(test::wait_until([&] { return node.get_counts().handled == healthy_count; }));
  EXPECT_TRUE(test::wait_until([&] { return node.get_metrics().at(0).open_calls == 10; }));
  released = true;
  released.notify_all();
}

TEST_P(HangingCalls, ThatWereInterruptedDoNotHoldUpHealthyKeysWhenTheyHangAgain) {
  std::mutex mutex;
  std::vector<Completion> open_calls;
  RunningNode node{broker(), service, make_subscription(),
                   [&](const Delivery& delivery, const Completion& complete) {
                     if (delivery.value() != "hang") return complete(ok());
                     if (delivery.attempt() == 1) return complete(interrupted("connection reset"));
                     const std::scoped_lock lock{mutex};
                     open_calls.push_back(complete);
                   },
                   options};
  produce_keys("hang", 2);
  EXPECT_TRUE(test::wait_until([&] {
    const std::scoped_lock lock{mutex};
    return !open_calls.empty();
  }));
  produce_keys("healthy", 50);
  EXPECT_TRUE(test::wait_until([&] { return node.get_counts().handled == 50; }));
}

}  // namespace
}  // namespace layby::subscription
