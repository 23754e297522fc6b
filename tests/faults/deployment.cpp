#include "faults/deployment.hpp"

#include <format>
#include <fstream>
#include <unordered_map>

namespace layby::faults {
namespace {

constexpr const char* token = "the-operators-token-of-a-fault-run";

}  // namespace

Deployment::Deployment(const std::string& flag, const std::string& broker) {
  for (std::size_t index = 0; index < node_count + replica_count; ++index) {
    auto link = flag == "-b" ? std::make_unique<test::KafkaProxy>(broker) : nullptr;
    const std::string address = link ? link->address() : broker;
    if (index < node_count) {
      const std::string name = std::format("node-{}", index);
      const auto command = [=, this](int start_count) -> test::Strings {
        return {LAYBY_FAULTS_NODE, flag, address, names_.service,
                call_log_directory_.path() / std::format("{}.{}", name, start_count)};
      };
      members_.emplace_back(std::move(link), Server{name, command});
    } else {
      const std::string listen = std::format("127.0.0.1:{}", test::reserve_port());
      const auto command = [=, this](int /*start_count*/) {
        return test::make_layby_command(
            {"ops", flag, address, "--listen", listen, "--context", names_.context(), "--lease", "2s"});
      };
      members_.emplace_back(
          std::move(link),
          Server{std::format("ops-{}", index - node_count), command, {.environment = {{"LAYBY_TOKEN", token}}}});
      replicas_.emplace_back(http::parse_address(listen));
    }
  }
}

std::string Deployment::send_request(std::size_t replica, http::Request request) {
  request.headers = {{"Authorization", std::string{"Bearer "} + token}, {"Content-Type", "application/json"}};
  http::Result result = replicas_.at(replica).send_and_wait(request, std::chrono::seconds{3});
  if (result.kind != http::Result::Kind::responded || result.response.status > 500) {
    throw OpsUnavailable(result.error + result.response.body);
  }
  if (result.response.status != 200) {
    throw std::runtime_error(std::format("ops answered {}: {}", result.response.status, result.response.body));
  }
  return std::move(result.response.body);
}

std::vector<checker::Call> Deployment::read_calls() const {
  std::vector<checker::Call> calls;
  int node = 0;
  for (const auto& file : std::filesystem::directory_iterator{call_log_directory_.path()}) {
    ++node;
    std::unordered_map<std::uint64_t, std::size_t> open;
    std::ifstream in{file.path(), std::ios::binary};
    for (CallLogRecord record; in.read(reinterpret_cast<char*>(&record), sizeof record);) {
      if (record.ended) {
        checker::Call& call = calls.at(open.extract(record.call).mapped());
        call.ended = record.at;
        call.verdict = record.verdict;
      } else {
        open[record.call] = calls.size();
        calls.push_back({{0, record.partition, record.offset}, node, record.term, record.at});
      }
    }
  }
  return calls;
}

}  // namespace layby::faults
