#include <algorithm>
#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <sys/resource.h>

#include "subscription/faulty_backend.hpp"
#include "subscription/node_fixture.hpp"
#include "system/status_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using subscription::RunningNode;
using testing::HasSubstr;

/// A file size limit stands in for a full disk. It would also stop the embedded broker.
class FullTempDirectory : public StatusFixture {
 protected:
  static constexpr int held_record_count = 100;

  FullTempDirectory() { start_ops(); }

  [[nodiscard]] Process start_node(const std::string& metrics_address, bool has_space) const {
    Strings command =
        make_run_command({"--exec", "exit 65", "--shards", "2", "--lease", "4s", "--metrics", metrics_address});
    if (!has_space) command.insert(command.begin(), {"sh", "-c", "trap '' XFSZ; ulimit -S -f 512; exec \"$@\"", "sh"});
    return Process{command};
  }
  static void free_space(const Process& node) {
    rlimit limit{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
    ASSERT_EQ(prlimit(node.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  }
  /// Makes each shard hold more bytes than it keeps in memory.
  void produce_large_backlog() const {
    for (int index = 0; index < held_record_count; ++index) {
      const Partition partition = index % 2;
      broker().produce(std::vector<Record>{{.topic = topic,
                                            .key = std::to_string(partition),
                                            .value = std::string(100'000, 'x'),
                                            .partition = partition}});
    }
  }
  [[nodiscard]] bool wait_for_shard_count(const std::string& address, int shard_count) const {
    const std::string sample =
        "layby_shards_owned{subscription=\"" + service + "/default\"} " + std::to_string(shard_count) + "\n";
    return wait_until([&] { return send_request(address, {.target = "/metrics"}).body.contains(sample); });
  }
  [[nodiscard]] bool wait_for_readiness(const std::string& address, int status) const {
    return wait_until([&] { return send_request(address, {.target = "/readyz"}).status == status; }, 40s);
  }
  [[nodiscard]] bool wait_until_all_is_held() const {
    return wait_until([&] { return get_status().at("held") == held_record_count; });
  }

  std::string first_address = "127.0.0.1:" + std::to_string(reserve_port());
  std::string second_address = "127.0.0.1:" + std::to_string(reserve_port());
};
LAYBY_ON_KAFKA(FullTempDirectory);

TEST_P(FullTempDirectory, MovesTheShardsUntilThereIsSpace) {
  const Process full_disk_node = start_node(first_address, false);
  ASSERT_TRUE(wait_until_running());
  const Process healthy = start_node(second_address, true);
  ASSERT_TRUE(wait_for_shard_count(second_address, 1));
  produce_large_backlog();

  ASSERT_TRUE(wait_for_readiness(first_address, 503));
  EXPECT_THAT(send_request(first_address, {.target = "/readyz"}).body, HasSubstr("TMPDIR"));
  ASSERT_TRUE(wait_for_shard_count(second_address, 2));
  ASSERT_TRUE(wait_until_all_is_held());

  free_space(full_disk_node);
  EXPECT_TRUE(wait_for_readiness(first_address, 200));
  EXPECT_TRUE(wait_for_shard_count(first_address, 1));
}

TEST_P(FullTempDirectory, OnEveryNodeShowsAsAProblemUntilOneHasSpace) {
  const Process first = start_node(first_address, false);
  ASSERT_TRUE(wait_until_running());
  const Process second = start_node(second_address, false);
  ASSERT_TRUE(wait_for_shard_count(second_address, 1));
  produce_large_backlog();

  ASSERT_TRUE(wait_for_readiness(first_address, 503));
  ASSERT_TRUE(wait_for_readiness(second_address, 503));
  EXPECT_TRUE(wait_until([&] { return run_client_command({"status"}).out.contains("TMPDIR"); }));

  free_space(second);
  EXPECT_TRUE(wait_until_all_is_held());
  EXPECT_TRUE(wait_for_shard_count(second_address, 2));
}

class RefusedCommits : public subscription::NodeTest {};
LAYBY_ON_BOTH_BROKERS(RefusedCommits);

TEST_P(RefusedCommits, OnOneNodeMoveItsShardToAnother) {
  topic = make_topic();
  const auto faulty = std::make_shared<subscription::FaultyBackend>(connect());
  faulty->before_commit = [&](std::span<const Record> records) {
    if (std::ranges::count(records, get_topics().held(), &Record::topic) > 0) throw RefusedError("write access denied");
  };
  recorder.fail_on({"a1"});
  produce({"a1", "a2"});
  RunningNode failing{Broker{faulty}, service, make_default_subscription(), recorder.make_handler(), options};
  ASSERT_TRUE(wait_until([&] { return failing.get_metrics().at(0).totals.shard_restarts >= 4; }));
  EXPECT_THAT(failing.get_metrics().at(0).unready.value_or(""), HasSubstr("write access denied"));

  RunningNode healthy{connect(), service, make_default_subscription(), recorder.make_handler(), options};
  EXPECT_TRUE(healthy.wait_for_held_count(2));
}

}  // namespace
}  // namespace layby::test
