#include "subscription/repartition/source_window.hpp"

#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "support/brokers.hpp"
#include "support/wait.hpp"

namespace layby::subscription {
namespace {

class SourceWindowSeek : public test::BrokerTest {};
LAYBY_ON_BOTH_BROKERS(SourceWindowSeek);

TEST_P(SourceWindowSeek, DoesNotReadTheSkippedRange) {
  const std::string topic = make_topic(1);
  const auto reader = backend().create_reader({});
  SourceWindow window{*reader, {topic, 0}, {}, 10, [] {}};
  window.poll({}, {});
  broker().produce(std::vector<Record>(100, {.topic = topic, .key = "key", .value = "value"}));

  const ledger::Position position{.next_offset = 95};
  window.poll(position, {});
  EXPECT_GE(window.get_scanned_end(), 95);
  ASSERT_TRUE(test::wait_until([&] {
    window.poll(position, {});
    return window.get_scanned_end() == 100;
  }));
  EXPECT_EQ(window.get_records().size(), 5U);
}

}  // namespace
}  // namespace layby::subscription
