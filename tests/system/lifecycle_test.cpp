#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>

#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

MATCHER_P2(ExitsWithOutput, status, expected_text, "") {
  *result_listener << "status " << arg.status << "\n" << arg.out << arg.err;
  return arg.status == status && (arg.out + arg.err).contains(expected_text);
}

Strings split_words(const std::string& text) {
  std::istringstream stream{text};
  return {std::istream_iterator<std::string>{stream}, {}};
}

/// A service that rejects values containing "bad", and blocks on values containing "slow" until `release_file` exists.
class Lifecycle : public SystemFixture {
 protected:
  void SetUp() override { start_ops(); }

  /// Each value's first letter is its key.
  void produce(const Strings& values) {
    std::vector<Record> records;
    for (const std::string& value : values)
      records.push_back({.topic = topic, .key = value.substr(0, 1), .value = value});
    broker().produce(records);
    produced.insert(produced.end(), values.begin(), values.end());
  }
  [[nodiscard]] Process start_node() const {
    return Process{
        make_run_command({"--lease", "3s", "--scan-interval", "1s", "--exec",
                          "v=$(cat); case $v in *bad*) exit 65;; *slow*) until [ -e " + release_file.string() +
                              " ]; do sleep 0.05; done;; esac; echo $v >> " + handled_path.string()})};
  }
  [[nodiscard]] Strings read_handled_values() const {
    return fs::exists(handled_path) ? split_words(read_file(handled_path)) : Strings{};
  }
  [[nodiscard]] bool wait_for_status(const std::string& pattern) const {
    return wait_until([&] { return testing::Value(run_client_command({"status"}).out, ContainsRegex(pattern)); });
  }
  /// Returns the values that a plain consumer in the subscription's group would receive.
  [[nodiscard]] Strings consume_remaining_values() const {
    const std::string group = service + ".default";
    if (is_on_kafka())
      return split_words(run_process({"kcat", "-b", get_kafka_address(), "-q", "-e", "-X", "auto.offset.reset=earliest",
                                      "-G", group, topic})
                             .out);
    Strings values;
    for (const Record& record : read_all(topic)) {
      const broker::TopicPartition partition{topic, *record.partition};
      if (record.offset >= backend().get_group_offsets(group, {&partition, 1}).at(partition).offset)
        values.push_back(*record.value);
    }
    return values;
  }
  [[nodiscard]] Strings read_exported_values() const {
    Strings values;
    for (const auto& line : parse_json_lines(read_file(export_path))) values.push_back(get_string_field(line, "value"));
    return values;
  }
  /// The handled, exported and remaining records, in that order, must equal the produced records of each key.
  void expect_each_record_once_in_order() const {
    const auto group_by_key = [](std::initializer_list<Strings> parts) {
      std::map<char, Strings> keys;
      for (const Strings& part : parts) {
        for (const std::string& value : part) keys[value[0]].push_back(value);
      }
      return keys;
    };
    EXPECT_EQ(group_by_key({read_handled_values(), read_exported_values(), consume_remaining_values()}),
              group_by_key({produced}));
  }

  fs::path handled_path = temp_directory().path() / "handled";
  fs::path release_file = temp_directory().path() / "gate";
  fs::path export_path = temp_directory().path() / "held.jsonl";
  Strings produced;
};
LAYBY_ON_BOTH_BROKERS(Lifecycle);

TEST_P(Lifecycle, SeekPreviewsRedeliveriesAndIsRecordedInHistory) {
  produce({"a0", "a1"});
  const Process node = start_node();
  ASSERT_TRUE(wait_until([&] { return read_handled_values().size() == 2; }) && wait_for_status("running .* 0 +4/4"));
  EXPECT_THAT(run_client_command({"seek", service, "--to", "earliest", "--yes"}), ExitsWithOutput(1, "not paused"));
  ASSERT_EQ(run_client_command({"pause", service}).status, 0);
  EXPECT_THAT(run_client_command({"seek", service, "--to", "yesterday"}), ExitsWithOutput(2, "earliest, latest"));
  EXPECT_THAT(run_client_command({"seek", service, "--to", "latest", "--topic", "other"}),
              ExitsWithOutput(2, "does not read"));
  EXPECT_THAT(run_client_command({"seek", service, "--to", "earliest"}),
              ExitsWithOutput(2, "deliver up to 2 records again"));
  EXPECT_THAT(run_client_command({"seek", service, "--to", "earliest", "--dry-run"}).out,
              ContainsRegex(topic + " +. +2 +0 +2 +0"));

  EXPECT_THAT(run_client_command({"seek", service, "--to", "earliest", "--yes", "--note", "rebuild"}),
              ExitsWithOutput(0, "DONE"));
  EXPECT_TRUE(wait_for_status("paused"));
  ASSERT_EQ(run_client_command({"resume", service}).status, 0);
  ASSERT_TRUE(wait_until([&] { return read_handled_values().size() >= 4; }));
  EXPECT_THAT(read_handled_values(), ElementsAre("a0", "a1", "a0", "a1"));
  const JsonLines history = parse_json_lines(run_client_command({"parked", "history", "--json"}).out);
  ASSERT_EQ(history.size(), 3U);
  EXPECT_EQ(get_string_field(history[1], "note"), "rebuild");
  EXPECT_EQ(history[1].at("previewed").at("moves").as_array().size(), 4U);
}

TEST_P(Lifecycle, RetireLeavesEachRecordHandledExportedOrInTheGroup) {
  produce({"a0", "b-bad", "b1", "c-slow", "c1", "d0", "e0", "f0", "g0"});
  const Process node = start_node();
  ASSERT_TRUE(wait_until([&] { return read_handled_values().size() == 5; }) &&
              wait_for_status("running +1 +1 +2 .* 4/4"));
  EXPECT_THAT(run_client_command({"retire", service, "--yes"}), ExitsWithOutput(1, "2 held records of 1 parked key"));
  EXPECT_THAT(run_client_command({"retire", service, "--export", export_path}), ExitsWithOutput(2, "add --yes"));
  EXPECT_THAT(run_client_command({"retire", service, "--export", export_path, "--dry-run"}),
              ExitsWithOutput(0, "for good"));
  EXPECT_THAT(run_client_command({"retire", service, "--export", handled_path, "--yes"}),
              ExitsWithOutput(2, "name a new file"));
  EXPECT_THAT(run_client_command({"retire", service, "--export", export_path / "below", "--yes"}),
              ExitsWithOutput(1, "cannot write the export"));
  ASSERT_TRUE(wait_for_status("running"));

  EXPECT_THAT(run_client_command({"retire", service, "--export", export_path, "--yes", "--wait", "3s"}),
              ExitsWithOutput(1, "neither handled nor held"));
  EXPECT_TRUE(wait_for_status("retiring"));
  produce({"a1", "b2", "c2", "h0"});
  std::ofstream{release_file}.close();
  ASSERT_THAT(run_client_command({"retire", service, "--export", export_path, "--yes", "--note", "moved out"}),
              ExitsWithOutput(0, "Exported 2"));
  EXPECT_THAT(node.wait(), ExitsWithOutput(0, "moved out"));
  EXPECT_EQ(fs::status(export_path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(run_client_command({"status", "--json"}).out, IsEmpty());
  EXPECT_EQ(get_string_field(list_entries({"--status", "resolved"}).at(0), "outcome"), "EXPORTED");

  EXPECT_THAT(start_node().wait(), ExitsWithOutput(0, "is retired"));
  EXPECT_THAT(run_client_command({"retire", service, "--export", export_path, "--yes"}),
              ExitsWithOutput(0, "retired already"));
  EXPECT_THAT(run_client_command({"resume", service + "/default"}), ExitsWithOutput(1, "is retired"));
  EXPECT_THAT(run_client_command({"status", "--json"}).out, IsEmpty());
  EXPECT_EQ(read_handled_values().size(), 7U);
  expect_each_record_once_in_order();
}

TEST_P(Lifecycle, RetireExplainsRecoveryWhenNoNodeRuns) {
  produce({"a-slow", "a1", "b0", "c0", "d0", "e0", "f0"});
  {
    const Process node = start_node();
    ASSERT_TRUE(wait_until([&] { return read_handled_values().size() == 5; }) && wait_for_status("running .* 4/4"));
    ASSERT_EQ(run_client_command({"pause", service}).status, 0);
  }
  produce({"a2", "b1"});
  const ProcessResult without_node =
      run_client_command({"retire", service, "--export", export_path, "--yes", "--wait", "1s"});
  EXPECT_THAT(without_node.err, AllOf(HasSubstr("If no node is running"), HasSubstr("--topic " + topic)));
  EXPECT_EQ(without_node.status, 1);

  const Process replacement_node{make_run_command({"--lease", "3s", "--exec", "exit 69"})};
  ASSERT_THAT(run_client_command({"retire", service, "--export", export_path, "--yes"}),
              ExitsWithOutput(0, "Exported 2"));
  EXPECT_EQ(replacement_node.wait().status, 0);
  expect_each_record_once_in_order();
}

class LifecycleInOneProcess : public SystemFixture {};
LAYBY_ON_EMBEDDED(LifecycleInOneProcess);

TEST_P(LifecycleInOneProcess, InProcessOpsReportsRetirementBeforeExit) {
  const Process node{make_run_command({"--exec", "true", "--console", ops_address}), operator_environment};
  ASSERT_TRUE(wait_until([&] { return testing::Value(run_client_command({"status"}).out, HasSubstr("running")); }));
  EXPECT_THAT(run_client_command({"retire", service, "--yes"}), ExitsWithOutput(0, "retired"));
  ASSERT_TRUE(wait_until([&] { return testing::Value(node.read_stderr(), HasSubstr("ops keeps serving")); }));
  node.send_signal(SIGTERM);
  EXPECT_EQ(node.wait().status, 0);
}

}  // namespace
}  // namespace layby::test
