#include <chrono>
#include <csignal>
#include <string>
#include <vector>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "ledger/messages.hpp"
#include "ops/formats/formats.hpp"
#include "subscription/node_fixture.hpp"
#include "support/kafka_proxy.hpp"
#include "system/status_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using subscription::RunningNode;

/// The only ops replica is killed while it commits two `pause` commands.
class OpenOpsTransaction : public StatusFixture {
 protected:
  void SetUp() override {
    ASSERT_EQ(run_process(make_run_command({"--exec", "true", "--shards", "2", "--until-idle"})).status, 0);
    // The lease is also the transaction's timeout.
    const Process replica{make_layby_command({"ops", "--listen", ops_address, "--context", context, "--lease", "2m",
                                              "-b", proxy.address()}),
                          operator_environment};
    ASSERT_TRUE(wait_until([&] { return run_client_command({"status"}).status == 0; }));

    proxy.cut_before(KafkaApi::end_transaction);
    const auto make_pause = [&](const char* id) {
      return boost::json::object{{"action", id}, {"kind", "pause"}, {"service", service}};
    };
    const boost::json::object body{{"actions", boost::json::array{make_pause("first"), make_pause("second")}}};
    const http::Response response = send_request(ops_address, {.method = "POST",
                                                               .target = "/v1/actions?wait=0s",
                                                               .headers = {{"Content-Type", "application/json"}},
                                                               .body = boost::json::serialize(body)});
    ASSERT_TRUE(wait_until([&] { return proxy.is_cut(); })) << response.body;
    replica.send_signal(SIGKILL);
    ASSERT_TRUE(is_transaction_open());
  }

  [[nodiscard]] bool is_transaction_open() const {
    return backend().get_bounds(commands, broker::Isolation::committed).end <
           backend().get_bounds(commands, broker::Isolation::uncommitted).end;
  }
  RunningNode start_node() {
    return {connect(), service, {.topics = {topic}}, journal.make_handler(), {.context = context}};
  }

  KafkaProxy proxy;
  subscription::HandlerRecorder journal;
  broker::TopicPartition commands{ledger::Topics{{}, {service}}.commands(), 0};
};
LAYBY_ON_KAFKA(OpenOpsTransaction);

TEST_P(OpenOpsTransaction, DoesNotDelayANodeThatStarts) {
  produce_records(topic, 1);
  const RunningNode node = start_node();
  EXPECT_TRUE(wait_until([&] { return journal.size() == 4; }, 20s));
  EXPECT_TRUE(is_transaction_open());
}

TEST_P(OpenOpsTransaction, DelaysOnlyTheShardOfACommittedCommandBehindIt) {
  const Action skip{.id = "skip",
                    .kind = Action::Kind::skip,
                    .subscription = {service},
                    .ref = AggregateRef{topic, "key", Parking{.shard = 0}},
                    .by = "operator"};
  backend().append(std::vector{ledger::to_record({skip.id, skip.by, skip}, commands.topic)});
  produce_records(topic, 1);
  RunningNode node = start_node();
  ASSERT_TRUE(node.wait_for_shard_count(2));
  ASSERT_TRUE(wait_until([&] { return journal.size() >= 2; }, 20s));
  produce_records(topic, 1);
  ASSERT_TRUE(wait_until([&] { return journal.size() >= 4; }));
  for (const Record& record : journal.get_records()) EXPECT_EQ(*record.partition % 2, 1);

  // A new replica's epoch aborts the transaction.
  backend().acquire_epoch(ops::Topics{backend().get_names(), context}.role, {});
  EXPECT_TRUE(journal.wait_for_record_count(8));
}

}  // namespace
}  // namespace layby::test
