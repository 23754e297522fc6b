#pragma once

#include <fstream>

#include "ledger/topics.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {

/// A service whose handler rejects values that start with "bad", and appends the others to `handled_file`.
class RepairFixture : public SystemFixture {
 protected:
  void start_node() {
    // The failure reason contains the key and the value, as real reasons often do.
    const std::string handler =
        "value=$(head -c 40 | tr -d '\\0'); rest=$(wc -c); case $value in bad*) "
        "echo \"$LAYBY_RECORD_KEY cannot have $(echo \"$value\" | tr A-Z a-z)\" >&2; exit 65;; esac; "
        "echo \"$LAYBY_RECORD_KEY=$value+$rest\" >> " +
        handled_file.string();
    node =
        std::make_unique<Process>(make_run_command({"--exec", handler, "--lease", "2s", "--pause-after-rejects", "0"}));
    ASSERT_TRUE(wait_until([&] { return node->read_stderr().contains("taken over"); })) << node->read_stderr();
  }

  void produce(const std::vector<std::pair<std::string, std::string>>& key_value_pairs) const {
    std::vector<Record> records;
    records.reserve(key_value_pairs.size());
    for (const auto& [key, value] : key_value_pairs) records.push_back({.topic = topic, .key = key, .value = value});
    broker().produce(records);
  }

  /// Returns KEY=PREFIX+N for each record, where PREFIX is the value's first 40 bytes and N counts the rest.
  [[nodiscard]] Strings read_handled_records() const {
    Strings lines;
    std::ifstream stream{handled_file};
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
  }

  /// Waits until the entry of `key` holds `held_count` records, and returns its id.
  [[nodiscard]] std::string wait_for_entry(const std::string& key, int held_count) const {
    JsonLines lines;
    EXPECT_TRUE(wait_until(
        [&] { return (lines = list_entries({"--key", key})).size() == 1 && lines[0].at("held") == held_count; }));
    return get_string_field(lines.at(0), "id");
  }

  /// Runs a client command, expects exit status 0, and returns its standard output.
  std::string run_and_expect_success(const Strings& arguments) const {  // NOLINT(modernize-use-nodiscard)
    const ProcessResult result = run_client_command(arguments);
    EXPECT_EQ(result.status, 0) << result.out << result.err << node->read_stderr() << ops->read_stderr();
    return result.out;
  }

  std::filesystem::path handled_file = temp_directory().path() / "handled";
  ledger::Topics topics{{}, {service}};
  std::unique_ptr<Process> node;
};

}  // namespace layby::test
