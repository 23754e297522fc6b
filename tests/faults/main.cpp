// Usage: faults cluster|kafka|embedded|small-disk SECONDS FAULTS [SEED]
// Runs real processes under load and faults for at least SECONDS and FAULTS, then checks their history.
//   cluster      three Kafka brokers of its own, which get faults too
//   kafka        the broker in LAYBY_TEST_KAFKA
//   embedded     the embedded broker
//   small-disk   the embedded broker, on a disk that fills up now and then

#include <algorithm>
#include <format>
#include <fstream>
#include <future>
#include <print>
#include <thread>

#include "checker/checker.hpp"
#include "checker/read_back.hpp"
#include "faults/nemesis.hpp"
#include "faults/operator.hpp"
#include "faults/traffic.hpp"

namespace layby::faults {
namespace {

using namespace std::chrono_literals;

constexpr int records_per_second = 500;

struct Plan {
  std::string broker;
  Duration length;
  int faults;
  std::uint64_t seed;
};

class Run {
 public:
  explicit Run(Plan plan)
      : plan_(std::move(plan)),
        disk_(plan_.broker == "small-disk" ? std::make_unique<SmallDisk>() : nullptr),
        cluster_(plan_.broker == "cluster" ? std::make_unique<KafkaCluster>() : nullptr) {}

  /// Returns the failures, one per line.
  std::string execute() {
    const RunNames& names = deployment_.names();
    broker_.create_topic(names.topic(), 8);
    broker_.create_topic(names.output(), 2);
    for (Member& member : deployment_.members()) member.server.start();
    wait_until([&] { return read_ops_report(0).state == "running" && read_ops_report(1).state == "running"; });

    std::string failures = inject_faults();
    const checker::CheckResult result = wait_for_convergence();
    failures += result.format();
    for (const std::string& crash : nemesis_.crashes()) failures += crash + "\n";
    for (const auto& [kind, count] : nemesis_.counts()) std::print("{:>9} {}\n", count, kind);
    std::print("{:>9} faults in all\n", nemesis_.get_fault_count());
    for (const auto& [what, count] : result.counts) std::print("{:>9} {}\n", count, what);
    if (history_.actions.empty()) failures += "nothing parked, so nothing was shown\n";
    return failures;
  }

  void write_logs(const std::filesystem::path& directory) {
    std::filesystem::create_directories(directory);
    const auto write = [&](const Server& element) {
      std::ofstream{directory / (element.name() + ".log")} << element.get_all_output();
    };
    for (const Member& member : deployment_.members()) write(member.server);
    std::ofstream{directory / "operators.log"} << operators_[0].log() << operators_[1].log();
    if (cluster_) std::ranges::for_each(cluster_->brokers(), write);
  }

 private:
  [[nodiscard]] bool is_on_kafka() const { return cluster_ || plan_.broker == "kafka"; }
  [[nodiscard]] std::string address() const {
    if (is_on_kafka()) return cluster_ ? cluster_->address() : test::get_kafka_address();
    return (disk_ ? disk_->path() : temp_directory_.path()) / "broker.db";
  }

  checker::OpsReport read_ops_report(std::size_t replica) {
    const auto get = [&](const std::string& target) { return deployment_.send_request(replica, {.target = target}); };
    return checker::read_ops(get, history_.subscription);
  }

  /// Keeps the processes running until the condition holds. Returns false if it does not within minutes.
  bool wait_until(const std::function<bool()>& condition) {
    for (const auto deadline = now() + 3min; now() < deadline; std::this_thread::sleep_for(500ms)) {
      nemesis_.poll();
      try {
        if (condition()) return true;
      } catch (const OpsUnavailable&) {  // NOLINT(bugprone-empty-catch): it may still be starting.
      } catch (const BrokerError&) {     // NOLINT(bugprone-empty-catch)
      }
    }
    return false;
  }

  /// Reads often enough to see every commit before compaction does.
  void read_back_periodically(const std::stop_token& stop) {
    for (int tick = 0; !stop.stop_requested(); ++tick, std::this_thread::sleep_for(100ms)) try {
        if (tick % 100 == 0) checker::read_back(*broker_.backend(), history_);
      } catch (const BrokerError&) {  // NOLINT(bugprone-empty-catch): the next read goes on from here.
      }
  }

  std::string inject_faults() {
    std::stop_source stop;
    std::vector<std::future<void>> tasks;
    const std::shared_ptr<void> stop_on_failure{nullptr, [&](void*) { stop.request_stop(); }};
    const auto start = [&](auto work) { tasks.push_back(std::async(std::launch::async, work, stop.get_token())); };
    start(
        [&](const auto& token) { produce_orders(broker_, history_.topics[0], records_per_second, plan_.seed, token); });
    start([&](const auto& token) { read_back_periodically(token); });
    for (Operator& element : operators_) start([&element](const auto& token) { element.work(token); });

    // A fault lasts about as long as the gap between two, so that some overlap and some are followed by a fault-free
    // period.
    const Duration gap = plan_.length / plan_.faults;
    const auto end = now() + plan_.length;
    for (auto next = now() + gap; now() < end || nemesis_.get_fault_count() < plan_.faults;
         std::this_thread::sleep_for(20ms)) {
      nemesis_.poll();
      if (now() < next) continue;
      const int before = nemesis_.get_fault_count();
      nemesis_.inject_fault(std::max<Duration>(2 * gap, 4s));
      if (nemesis_.get_fault_count() > before) next += gap;
    }
    wait_until([&] { return nemesis_.is_idle(); });
    stop.request_stop();
    const auto finished = [](const auto& task) { return task.wait_for(0s) == std::future_status::ready; };
    wait_until([&] { return std::ranges::all_of(tasks, finished); });
    for (auto& task : tasks) task.get();

    std::string failures;
    for (const Operator& element : operators_) {
      std::ranges::copy(element.actions(), std::back_inserter(history_.actions));
      for (const std::string& answer : element.contradictions())
        failures += "a second answer differs: " + answer + "\n";
    }
    return failures;
  }

  /// Some rules hold only in a quiescent system, so it checks until all hold. A safety violation stays in the history.
  checker::CheckResult wait_for_convergence() {
    std::optional<checker::CheckResult> result;
    wait_until([&] {
      checker::read_back(*broker_.backend(), history_);
      history_.calls = deployment_.read_calls();
      history_.ops = {read_ops_report(0), read_ops_report(1)};
      result = check_history(history_);
      return result->passed();
    });
    if (!result) throw std::runtime_error("the broker or ops never came back");
    return *result;
  }

  Plan plan_;
  std::unique_ptr<SmallDisk> disk_;
  std::unique_ptr<KafkaCluster> cluster_;
  test::TempDirectory temp_directory_;
  Broker broker_ = is_on_kafka() ? kafka({{"bootstrap.servers", address()}}, {}) : embedded(address(), {});
  Deployment deployment_{is_on_kafka() ? "-b" : "--data", address()};
  Nemesis nemesis_{deployment_, cluster_.get(), disk_.get(), plan_.seed};
  std::vector<Operator> operators_{{deployment_, plan_.seed + 1}, {deployment_, plan_.seed + 2}};
  checker::History history_{.subscription = {deployment_.names().service},
                            .topics = {deployment_.names().topic()},
                            .output = deployment_.names().output()};
};

Plan read_plan(const std::vector<std::string>& args) {
  const auto brokers = {"cluster", "kafka", "embedded", "small-disk"};
  if (args.size() < 3 || std::ranges::find(brokers, args[0]) == brokers.end() || std::stoi(args[2]) < 1) {
    throw std::runtime_error("usage: faults cluster|kafka|embedded|small-disk SECONDS FAULTS [SEED]");
  }
  return {args[0], std::chrono::seconds{std::stoi(args[1])}, std::stoi(args[2]),
          args.size() > 3 ? std::stoull(args[3]) : std::random_device{}()};
}

bool run_plan(const Plan& plan) {
  std::print("{}, seed {}\n", plan.broker, plan.seed);
  Run run{plan};
  std::string failures;
  try {
    failures = run.execute();
  } catch (const std::exception& error) {
    failures = std::format("{}\n", error.what());
  }
  const auto logs = std::filesystem::path{LAYBY_FAULTS_LOGS} / plan.broker;
  run.write_logs(logs);
  std::print("{}The processes' logs are in {}\n", failures, logs.string());
  return failures.empty();
}

}  // namespace
}  // namespace layby::faults

int main(int argc, char** argv) try {
  const bool passed = layby::faults::run_plan(layby::faults::read_plan({argv + 1, argv + argc}));
  std::print("{} passed, {} failed\n", passed ? 1 : 0, passed ? 0 : 1);
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::print(stderr, "{}\n", error.what());
  return 1;
}
