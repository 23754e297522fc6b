#include "subscription/commands/action_result_reader.hpp"

#include <future>
#include <vector>

#include <gmock/gmock.h>

#include "ledger/formats.hpp"
#include "ledger/messages.hpp"
#include "support/brokers.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using Waiter = ActionResultReader::Waiter;

constexpr Duration timeout = 60s;

class ActionResults : public test::BrokerTest {
 protected:
  void append_outbox_record(Partition shard, std::string value) const {
    const Record record{.topic = topic,
                        .key = ledger::make_numbered_key(ledger::outbox_prefix, ledger::SequenceNumber{1}),
                        .value = std::move(value),
                        .partition = shard};
    backend().append({&record, 1});
  }
  void append_answer(Partition shard, const std::string& action, const std::string& detail) const {
    append_outbox_record(
        shard, ledger::encode(ledger::make_system_message(Answer{.action = action, .shard = shard, .detail = detail})));
  }

  std::string topic = make_topic(2);
  ActionResultReader reader{backend()};
};
LAYBY_ON_BOTH_BROKERS(ActionResults);

TEST_P(ActionResults, EachConcurrentWaiterGetsItsOwnAnswer) {
  std::vector<std::future<void>> threads(16);
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      for (int round = 0; round < 10; ++round) {
        const std::string action = std::to_string(thread) + "-" + std::to_string(round);
        Waiter waiter{reader, topic, action};
        waiter.expect_answer(round % 2);
        append_answer(round % 2, action, action);
        EXPECT_EQ(waiter.take_answers(timeout).at(round % 2).detail, action);
      }
    });
  }
  for (auto& thread : threads) thread.get();
}

TEST_P(ActionResults, ReturnsTheFirstAnswerAfterRegistration) {
  Waiter other{reader, topic, "other"};
  other.expect_answer(0);
  append_answer(0, "mine", "before");
  Waiter waiter{reader, topic, "mine"};
  waiter.expect_answer(0);
  append_answer(0, "mine", "first");
  append_answer(0, "mine", "second");
  EXPECT_EQ(waiter.take_answers(timeout).at(0).detail, "first");
}

TEST_P(ActionResults, ResumedWaiterRewindsToItsOffset) {
  const Offset from = Waiter{reader, topic, "mine"}.expect_answer(0);
  Waiter other{reader, topic, "other"};
  other.expect_answer(0);
  append_answer(0, "mine", "late");
  append_answer(0, "other", "");
  ASSERT_EQ(other.take_answers(timeout).size(), 1U);

  Waiter resumed_waiter{reader, topic, "mine"};
  resumed_waiter.expect_answer(0, from);
  EXPECT_EQ(resumed_waiter.take_answers(timeout).at(0).detail, "late");
}

TEST_P(ActionResults, OmitsShardsThatHaveNotAnswered) {
  Waiter waiter{reader, topic, "mine"};
  waiter.expect_answer(0);
  waiter.expect_answer(1);
  append_answer(1, "mine", "");
  EXPECT_THAT(waiter.take_answers(timeout), testing::ElementsAre(testing::Key(1)));
  EXPECT_THAT(waiter.take_answers(1ms), testing::IsEmpty());
}

TEST_P(ActionResults, EveryWaiterThrowsOnACorruptLedger) {
  Waiter first_waiter{reader, topic, "one"};
  Waiter second_waiter{reader, topic, "two"};
  first_waiter.expect_answer(0);
  second_waiter.expect_answer(0);
  append_outbox_record(0, "not JSON");
  EXPECT_THROW(first_waiter.take_answers(timeout), FormatError);
  EXPECT_THROW(second_waiter.take_answers(timeout), FormatError);
}

}  // namespace
}  // namespace layby::subscription
