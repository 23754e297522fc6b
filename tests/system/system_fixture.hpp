#pragma once

#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "support/brokers.hpp"
#include "support/process.hpp"
#include "support/wait.hpp"

namespace layby::test {

using JsonLines = std::vector<boost::json::value>;

inline JsonLines parse_json_lines(const std::string& text) {
  JsonLines lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(boost::json::parse(line));
  return lines;
}

inline std::string get_string_field(const boost::json::value& line, std::string_view field) {
  return std::string{line.at(field).as_string()};
}

/// Runs `layby ops`, `layby run` and client commands as processes on one broker.
class SystemFixture : public BrokerTest {
 protected:
  void start_ops() {
    ops = std::make_unique<Process>(
        make_layby_command({"ops", "--listen", ops_address, "--context", context}, broker_arguments),
        operator_environment);
    ASSERT_TRUE(wait_until([&] { return run_client_command({"status"}).status == 0 || !ops->is_running(); }));
    ASSERT_TRUE(ops->is_running()) << ops->read_stderr();
  }

  /// Runs a client command against ops, with the operator token.
  [[nodiscard]] ProcessResult run_client_command(const Strings& arguments) const {
    return run_process(make_layby_command(arguments, {"--ops", "http://" + ops_address}), operator_environment);
  }
  [[nodiscard]] JsonLines list_entries(Strings filters = {}) const {
    filters.insert(filters.begin(), {"parked", "list", "--json"});
    return parse_json_lines(run_client_command(filters).out);
  }

  [[nodiscard]] Strings make_run_command(const Strings& extra_arguments) const {
    Strings command = make_layby_command(
        {"run", "--service", service, "--topic", topic, "--context", context, "--start", "earliest"}, broker_arguments);
    command.insert(command.end(), extra_arguments.begin(), extra_arguments.end());
    return command;
  }

  Strings broker_arguments = get_broker_flags();
  std::string topic = make_topic(4);
  std::string service = make_unique_name("shop");
  std::string context = make_unique_name("ops");
  std::string ops_address = "127.0.0.1:" + std::to_string(reserve_port());
  ProcessOptions operator_environment{.environment = {{"LAYBY_TOKEN", make_unique_name("an-operators-token")}}};
  std::unique_ptr<Process> ops;
};

}  // namespace layby::test
