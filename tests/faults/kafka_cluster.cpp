#include "faults/kafka_cluster.hpp"

#include <array>
#include <format>
#include <stdexcept>

#include "support/wait.hpp"

namespace layby::faults {
namespace {

constexpr int size = 3;

// Brokers are replaced sooner than by default, and a restarted one soon gets its partitions back, so that coordinators
// move often.
constexpr std::string_view replicated = R"(
default.replication.factor=3
min.insync.replicas=2
offsets.topic.replication.factor=3
transaction.state.log.num.partitions=6
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
replica.fetch.backoff.ms=100
replica.lag.time.max.ms=8000
leader.imbalance.check.interval.seconds=10
)";

test::Strings make_java_command(const test::Strings& arguments) {
  test::Strings command{LAYBY_SOURCE_DIR "/scripts/kafka", "java", "-Xmx512m"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

void wait_until_serving(const Server& broker) {
  const auto serves = [&] { return broker.get_output().contains("Kafka Server started"); };
  if (!test::wait_until([&] { return serves() || !broker.is_running(); }, std::chrono::minutes{5}) || !serves()) {
    throw std::runtime_error(broker.name() + " did not start:\n" + broker.get_output());
  }
}

}  // namespace

KafkaCluster::KafkaCluster() {
  std::array<int, size> ports{};
  std::array<int, size> controllers{};
  std::string voters;
  for (int id = 0; id < size; ++id) {
    ports.at(id) = test::reserve_port();
    controllers.at(id) = test::reserve_port();
    voters += std::format("{}{}@127.0.0.1:{}", id > 0 ? "," : "", id, controllers.at(id));
    address_ += std::format("{}127.0.0.1:{}", id > 0 ? "," : "", ports.at(id));
  }
  const std::string common = test::read_file(LAYBY_SOURCE_DIR "/tests/kafka/server.properties");
  for (int id = 0; id < size; ++id) {
    const std::string name = std::format("broker-{}", id);
    const std::string settings = directory_.write(
        name + ".properties", std::format("{}{}node.id={}\nlog.dirs={}\ncontroller.quorum.voters={}\n"
                                          "listeners=PLAINTEXT://127.0.0.1:{},CONTROLLER://127.0.0.1:{}\n",
                                          common, replicated, id, (directory_.path() / name).string(), voters,
                                          ports.at(id), controllers.at(id)));
    const test::ProcessResult formatted = test::run_process(make_java_command(
        {"kafka.tools.StorageTool", "format", "--cluster-id", "bGF5YnktdGVzdC1rYWZrYQ", "--config", settings}));
    if (formatted.status != 0) throw std::runtime_error("cannot format a broker:\n" + formatted.out + formatted.err);
    brokers_.emplace_back(name,
                          [settings](int /*start_count*/) { return make_java_command({"kafka.Kafka", settings}); });
  }
  for (Server& broker : brokers_) broker.start();
  for (const Server& broker : brokers_) wait_until_serving(broker);
}

}  // namespace layby::faults
