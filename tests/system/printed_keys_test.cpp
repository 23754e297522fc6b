#include <cstddef>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "ledger/entry_id.hpp"
#include "ledger/messages.hpp"
#include "system/repair_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class PrintedKeys : public RepairFixture {
 protected:
  void SetUp() override {
    start_ops();
    node = std::make_unique<Process>(make_run_command({"--exec", "exit 65"}));
  }

  void wait_until_parked(std::size_t entry_count) const {
    ASSERT_TRUE(wait_until([&] { return list_entries().size() == entry_count; })) << node->read_stderr();
  }

  /// The KEY cell in the first row of the table that `command` prints.
  [[nodiscard]] std::string get_key_cell(const Strings& command) const {
    const std::string table = run_and_expect_success(command);
    std::istringstream cell{table.substr(table.find('\n') + 1 + table.find("KEY"))};
    std::string text;
    cell >> text;
    return text;
  }
};
LAYBY_ON_BOTH_BROKERS(PrintedKeys);

TEST_P(PrintedKeys, AreAcceptedByEveryCommand) {
  for (const std::string& key : {"\x00\xff\x10"s, "a\\n\x1b\n"s, std::string(300, 'k'), std::string(2000, 'k'), ""s}) {
    produce({{key, "bad"}});
    wait_until_parked(1);
    const std::string text = get_key_cell({"parked", "list"});
    SCOPED_TRACE(text);
    EXPECT_THAT(node->read_stderr(), HasSubstr("the key '" + text + "'"));
    ASSERT_THAT(list_entries({"--key", text}), SizeIs(1));
    EXPECT_THAT(list_entries({"--search", text}), SizeIs(1));
    run_and_expect_success({"parked", "skip", "--key", text, "--yes"});
    wait_until_parked(0);
    EXPECT_EQ(get_key_cell({"archive", "list", "--key", text}), text);
    EXPECT_THAT(run_and_expect_success({"erase", service, "--key", text, "--yes", "--note", "for " + text}),
                HasSubstr("ERASED"));
    EXPECT_THAT(run_and_expect_success({"archive", "export"}), IsEmpty());
    EXPECT_THAT(
        parse_json_lines(run_and_expect_success({"job", "list", "--json"})).at(0).at("filter").as_string().c_str(),
        HasSubstr("erased"));
    EXPECT_THAT(run_and_expect_success({"parked", "history"}), Not(HasSubstr("for " + text)));
  }
}

TEST_P(PrintedKeys, ErasesALongKeyThatIsOnlyHeld) {
  produce({{std::string(2000, 'k'), "bad"}});
  wait_until_parked(1);
  run_and_expect_success({"erase", service, "--key", get_key_cell({"parked", "list"}), "--yes"});
  EXPECT_THAT(run_and_expect_success({"parked", "list", "--json", "--status", "resolved"}), HasSubstr(R"("key":null)"));
}

TEST_P(PrintedKeys, EraseReportsAMissAndRefusesAnAmbiguousKey) {
  produce({{"0xff", "bad"}, {"\xff", "bad"}});
  wait_until_parked(2);
  for (const char* flag : {"--yes", "--dry-run"}) {
    const ProcessResult miss = run_client_command({"erase", service, "--key", "absent", flag});
    EXPECT_EQ(miss.status, 1);
    EXPECT_THAT(miss.out + miss.err, AllOf(HasSubstr("NOT_FOUND"), Not(HasSubstr("ERASED"))));
  }
  const ProcessResult ambiguous = run_client_command({"erase", service, "--key", "0xff", "--yes"});
  EXPECT_EQ(ambiguous.status, 1);
  EXPECT_THAT(ambiguous.err, HasSubstr("--key-base64 /w=="));

  run_and_expect_success({"erase", service, "--key-base64", "MHhmZg==", "--yes"});
  EXPECT_EQ(get_string_field(list_entries().at(0), "key_base64"), "/w==");
  EXPECT_THAT(run_client_command({"erase", service, "--key-base64", "MHhmZg==", "--yes"}).out, HasSubstr("NOT_FOUND"));
}

TEST_P(PrintedKeys, NoRecordOrTombstoneHasAnIdThatConfirmsAnErasedKey) {
  produce({{"anna", "bad"}});
  run_and_expect_success({"parked", "skip", wait_for_entry("anna", 1), "--yes"});
  std::optional<AggregateRef> ref;
  const std::string commands_topic = ledger::get_ops_commands_topic({}, context);
  for (const Record& record : read_all(commands_topic)) {
    if (record.key->starts_with("entry/")) ref = std::get<ParkedView>(ledger::decode_message(*record.value).body).ref;
  }
  ASSERT_TRUE(ref);
  run_and_expect_success({"erase", service, "--key", "anna", "--yes"});
  const std::string hash_of_guess = ledger::get_legacy_id({service}, *ref);
  for (const std::string& name : {commands_topic, "layby." + context + ".log", topics.archive(), topics.commands()}) {
    for (const Record& record : read_all(name)) {
      EXPECT_THAT(*record.key + record.value.value_or(""), Not(HasSubstr(hash_of_guess))) << name;
    }
  }
}

TEST_P(PrintedKeys, StatusWarnsWhileOneKeyHasEntriesInTwoPartitions) {
  broker().produce(std::vector<Record>{{.topic = topic, .key = "order-7", .value = "bad", .partition = 1},
                                       {.topic = topic, .key = "order-8", .value = "bad", .partition = 2}});
  wait_until_parked(2);
  EXPECT_THAT(run_and_expect_success({"status"}), Not(HasSubstr("warning")));
  broker().produce(std::vector<Record>{{.topic = topic, .key = "order-7", .value = "bad", .partition = 2}});
  wait_until_parked(3);
  EXPECT_THAT(run_and_expect_success({"status"}),
              HasSubstr("warning: the key 'order-7' has entries in partitions 1 and 2 of " + topic));
  EXPECT_THAT(run_and_expect_success({"status", "--json"}), HasSubstr(R"("split_keys":1)"));

  run_and_expect_success({"parked", "skip", get_string_field(list_entries({"--key", "order-7"}).at(0), "id"), "--yes"});
  wait_until_parked(2);
  EXPECT_THAT(run_and_expect_success({"status"}), Not(HasSubstr("warning")));
}

}  // namespace
}  // namespace layby::test
