#include <gmock/gmock.h>

#include "layby/ledger_publisher.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "support/brokers.hpp"

namespace layby::ledger {
namespace {

class OpsLinkTest : public test::BrokerTest {
 protected:
  std::string context = test::make_unique_name("ops");
  std::string topic = get_ops_commands_topic({}, context);
  OpsLink link = ops_link(broker(), context);
};
LAYBY_ON_BOTH_BROKERS(OpsLinkTest);

TEST_P(OpsLinkTest, IsAvailableOnceTheCommandTopicExistsAndAppendsToIt) {
  EXPECT_FALSE(link.available());
  broker().create_topic(topic, 1);
  EXPECT_TRUE(link.available());

  const std::vector messages{make_system_message(ParkedView{.reason = "boom"}), make_system_message(Resolution{})};
  link.send(messages);
  std::vector<OpsMessage> stored;
  for (const Record& record : read_all(topic)) stored.push_back(decode_message(record.value.value()));
  EXPECT_EQ(stored, messages);
}

TEST_P(OpsLinkTest, RefusesAMessageThatIsTooLarge) {
  EXPECT_THROW(link.send({{make_system_message(ParkedView{.reason = std::string(1'000'000, 'x')})}}), RefusedError);
}

TEST_P(OpsLinkTest, AMissingTopicIsAnOutageAndIsNotCreated) {
  try {
    link.send({{make_system_message(Resolution{})}});
    FAIL();
  } catch (const BrokerError& error) {
    EXPECT_NE(error.code(), ErrorCode::refused);
  }
  EXPECT_FALSE(link.available());
}

}  // namespace
}  // namespace layby::ledger
