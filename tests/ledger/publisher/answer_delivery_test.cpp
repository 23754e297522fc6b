#include <variant>
#include <vector>

#include "fixture.hpp"

namespace layby::test {
namespace {

struct AnswerDelivery : PublisherTest {
  AnswerDelivery() { ledger.put(make_entry("a")); }

  Action skip{.id = "skip-a", .kind = Action::Kind::skip, .subscription = make_subscription(), .ref = make_ref("a")};
};

TEST_F(AnswerDelivery, AnAnswerWhoseSendFailedIsSentByTheNextScanOnce) {
  broker_down = true;
  make_publisher().act(skip);
  broker_down = false;
  ASSERT_TRUE(publisher->scan());
  ASSERT_TRUE(publisher->scan());
  EXPECT_EQ(count_received("answer"), 1);
}

TEST_F(AnswerDelivery, AnActionThatThrowsIsAnsweredWithoutTheExceptionsMessage) {
  ledger.after_act = [] { throw Error("a payload"); };
  EXPECT_THROW(make_publisher().act(skip), Error);
  const std::vector<OpsMessage> messages = take_messages();
  ASSERT_EQ(messages.size(), 1U);
  const auto& answer = std::get<Answer>(messages[0].body);
  EXPECT_EQ(answer.action, skip.id);
  EXPECT_EQ(answer.result, Answer::Result::failed);
  EXPECT_THAT(answer.detail, testing::Not(testing::HasSubstr("payload")));
}

TEST_F(AnswerDelivery, OnlyALedgerWithAnOutboxAnswersItsOwnTimedOutPause) {
  const Action pause{.id = "pause", .kind = Action::Kind::pause, .subscription = make_subscription()};
  EXPECT_THROW(make_publisher().act(pause), Error);
  EXPECT_THAT(take_formatted(), testing::ElementsAre("answer"));
  ledger.outbox_enabled = true;
  EXPECT_THROW(make_publisher().act(pause), Error);
  EXPECT_THAT(take_formatted(), testing::IsEmpty());
}

}  // namespace
}  // namespace layby::test
