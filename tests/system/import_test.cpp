#include <csignal>

#include "broker/witness.hpp"
#include "ledger/held.hpp"
#include "ledger/state.hpp"
#include "support/terminal.hpp"
#include "system/repair_fixture.hpp"

namespace layby::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class DeadLetterImport : public RepairFixture {
 protected:
  /// Returns a dead letter with the headers of Kafka Connect.
  [[nodiscard]] Record make_dead_letter(std::optional<std::string> key, std::string value, Partition partition,
                                        Offset offset, std::string connector = "warehouse") const {
    return {.topic = dead_letter_topic,
            .key = std::move(key),
            .value = std::move(value),
            .headers = {{"own", "header"},
                        {"__connect.errors.topic", topic},
                        {"__connect.errors.partition", std::to_string(partition)},
                        {"__connect.errors.offset", std::to_string(offset)},
                        {"__connect.errors.connector.name", std::move(connector)},
                        {"__connect.errors.exception.message", "gave up"}}};
  }
  [[nodiscard]] Strings make_import_command(Strings extra_arguments = {"--yes"}) const {
    extra_arguments.insert(extra_arguments.begin(),
                           {"import", "--service", service, "--from-topic", dead_letter_topic, "--context", context});
    return make_layby_command(extra_arguments, broker_arguments);
  }
  [[nodiscard]] ProcessResult run_import(const Strings& extra_arguments = {"--yes"}) const {
    return run_process(make_import_command(extra_arguments));
  }
  [[nodiscard]] std::uint64_t count_held_records() const {
    std::uint64_t count = 0;
    for (Partition shard = 0; shard < 4; ++shard)
      count += ledger::read_state(backend(), {topics.ledger(), shard})->held_count();
    return count;
  }

  std::string dead_letter_topic = make_topic(2);
};
LAYBY_ON_BOTH_BROKERS(DeadLetterImport);

TEST_P(DeadLetterImport, ImportsEachRecordOnceInSourceOrder) {
  start_ops();
  start_node();
  broker().produce(std::vector{make_dead_letter("a", "second", 1, 8), make_dead_letter("a", "first", 1, 7),
                               make_dead_letter("a", "second", 1, 8),
                               make_dead_letter(std::nullopt, std::string(900'040, 'x'), 2, 0)});
  EXPECT_THAT(run_import({"--dry-run"}).err, HasSubstr("would import 3 records"));
  EXPECT_THAT(run_import({}).err, HasSubstr("add --yes"));
  EXPECT_EQ(count_held_records(), 0U);

  const ProcessResult first = run_import({"--yes", "--note", "moving in"});
  EXPECT_THAT(first.out, HasSubstr("Imported 3 records")) << first.err;
  EXPECT_THAT(run_import().out, HasSubstr("Nothing new"));
  EXPECT_THAT(run_and_expect_success({"parked", "export", wait_for_entry("a", 2)}),
              HasSubstr(R"("value":"first","headers":[{"name":"own","value":"header"}])"));
  EXPECT_THAT(run_and_expect_success({"parked", "history"}),
              HasSubstr("3 records from " + dead_letter_topic + ": moving in"));
  EXPECT_THAT(read_handled_records(), IsEmpty());

  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 2; }));
  run_and_expect_success({"parked", "retry", "--service", service, "--status", "exhausted", "--yes"});
  ASSERT_TRUE(wait_until([&] { return list_entries().empty(); }));
  Strings delivered = read_handled_records();
  EXPECT_EQ(std::erase(delivered, "=" + std::string(40, 'x') + "+900000"), 1U);
  EXPECT_THAT(delivered, ElementsAre("a=first+0", "a=second+0"));

  // A new dead letter is imported even if its source offset is below all imported ones.
  broker().produce(std::vector{make_dead_letter("b", "late", 1, 3)});
  EXPECT_THAT(run_import({"--yes", "--json"}).out, HasSubstr(R"("imported":1,)"));
  EXPECT_EQ(count_held_records(), 1U);
}

TEST_P(DeadLetterImport, UnusableOrAmbiguousInputAbortsBeforeAnyWrite) {
  EXPECT_THAT(run_import().err, HasSubstr("there is no subscription"));
  start_node();
  Record foreign = make_dead_letter("c", "v", 0, 2);
  foreign.headers[1].value = "payments";
  broker().produce(std::vector<Record>{make_dead_letter("a", "v", 0, 0),
                                       make_dead_letter("b", "v", 0, 1, "billing"),
                                       foreign,
                                       make_dead_letter("d", "v", 9, 0),
                                       {.topic = dead_letter_topic, .value = "bare"}});
  const ProcessResult refused = run_import();
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("'payments', which"), HasSubstr("no header"), HasSubstr("does not have"),
                                 HasSubstr("--skip-unusable")));
  EXPECT_THAT(run_import({"--yes", "--skip-unusable"}).err, HasSubstr("--from-group"));
  EXPECT_EQ(count_held_records(), 0U);

  node->send_signal(SIGTERM);
  ASSERT_EQ(node->wait().status, 0);
  Strings options{"--yes", "--skip-unusable", "--from-group", "warehouse", "--wait", "200ms"};
  EXPECT_THAT(run_import(options).err, HasSubstr("nothing was imported"));
  start_node();
  options.back() = "60s";
  EXPECT_THAT(run_import(options).out, HasSubstr("Imported 1 record."));
  EXPECT_EQ(count_held_records(), 1U);
}

TEST_P(DeadLetterImport, RecordsThatSubscriptionReadsRequireRepeatFlag) {
  broker().produce(std::vector<Record>{{.topic = topic, .key = "a", .value = "before", .partition = 0}});
  node = std::make_unique<Process>(make_layby_command(
      {"run", "--service", service, "--topic", topic, "--context", context, "--start", "latest", "--exec", "true"},
      broker_arguments));
  ASSERT_TRUE(wait_until([&] {
    return backend().find_topic(topics.ledger()) &&
           !ledger::read_state(backend(), {topics.ledger(), 0})->lifecycle().topics.empty();
  }));
  broker().produce(std::vector<Record>{{.topic = topic, .key = "a", .value = "since", .partition = 0}});
  broker().produce(std::vector{make_dead_letter("a", "before", 0, 0), make_dead_letter("a", "since", 0, 1)});
  EXPECT_THAT(run_import().err, AllOf(HasSubstr("1 record of"), HasSubstr("the repeat option")));
  EXPECT_THAT(run_import({"--dry-run", "--skip-unusable"}).err, HasSubstr("would import 1 record "));
  EXPECT_THAT(run_import({"--yes", "--repeat"}).out, HasSubstr("Imported 2 records"));
}

TEST_P(DeadLetterImport, SigkillOfImportAndNodeCausesNoLossOrDuplicate) {
  constexpr int count = 30'000;
  constexpr int key_count = 40;
  start_node();
  std::vector<Record> dead_letter_records;
  const auto produce_range = [&](int from, int to) {
    dead_letter_records.clear();
    for (int i = from; i < to; ++i)
      dead_letter_records.push_back(make_dead_letter(std::to_string(i % key_count), "v", i % 2, i));
    broker().produce(dead_letter_records);
  };
  produce_range(0, count - 100);
  {
    const Process interrupted{make_import_command()};
    ASSERT_TRUE(
        wait_until([&] { return backend().get_bounds({topics.held(), 0}, broker::Isolation::committed).end > 0; }));
    interrupted.send_signal(SIGKILL);
    node->send_signal(SIGKILL);
  }
  produce_range(count - 100, count);
  start_node();
  const ProcessResult result = run_import();
  ASSERT_EQ(result.status, 0) << result.err;

  EXPECT_EQ(count_held_records(), count);
  std::map<std::string, Offset> last_offsets;
  for (const Record& stored : read_all(topics.held())) {
    const ledger::HeldRecord record{stored.value.value()};
    const std::string key{*record.record().key};
    Offset& last_offset = last_offsets.try_emplace(key, std::stoi(key) - key_count).first->second;
    ASSERT_EQ(record.record().offset, last_offset + key_count);
    last_offset += key_count;
  }
  EXPECT_EQ(last_offsets.size(), key_count);
}

TEST_P(DeadLetterImport, ShowsProgressBarOnTerminal) {
  start_node();
  broker().produce(std::vector{make_dead_letter("a", "v", 0, 0)});
  const Terminal terminal;
  Strings command = make_import_command();
  command.insert(command.begin(), {"sh", "-c", R"(exec "$@" 2>"$0")", terminal.path()});
  ASSERT_EQ(run_process(command).status, 0);
  std::string terminal_output;
  for (int line = 0; line < 20; ++line) terminal_output += terminal.read_line();
  EXPECT_THAT(terminal_output, HasSubstr("Importing [" + std::string(30, '#') + "] 100%  1 of 1"));
}

class SpringImport : public DeadLetterImport {};
LAYBY_ON_KAFKA(SpringImport);

TEST_P(SpringImport, ImportsBothDeadLetterFormatsInOrder) {
  const std::string retried = make_topic(4);
  for (const std::string& name : {topic + "-dlt", retried + "-retry", retried + "-dlt"}) broker().create_topic(name, 4);
  for (const std::string& name : {topic, retried}) {
    broker().produce(std::vector<Record>{{.topic = name, .key = "k", .value = "one", .headers = {{"own", "header"}}},
                                         {.topic = name, .key = "k", .value = "fatal-two"},
                                         {.topic = name, .key = "j", .value = "fine"}});
  }
  {
    // The first run fetches the jars, which a wait for records must not count.
    ASSERT_EQ(Process({kafka_script, "spring", "-version"}).wait(std::chrono::minutes{5}).status, 0);
    const std::string program = LAYBY_SOURCE_DIR "/tests/spring/FailingConsumer.java";
    const Process spring{{kafka_script, "spring", program, get_kafka_address(), topic, retried}};
    ASSERT_TRUE(wait_until([&] { return read_all(topic + "-dlt").size() + read_all(retried + "-dlt").size() == 4; }))
        << spring.read_stderr();
  }

  start_ops();
  const std::string handler_script =
      "echo \"$LAYBY_RECORD_TOPIC $LAYBY_RECORD_OFFSET $(cat)\" >> " + handled_file.string();
  node = std::make_unique<Process>(
      make_layby_command({"run", "--service", service, "--topic", topic, "--topic", retried, "--context", context,
                          "--start", "latest", "--exec", handler_script},
                         broker_arguments));
  ASSERT_TRUE(wait_until([&] { return node->read_stderr().contains("taken over"); })) << node->read_stderr();
  for (const std::string& name : {topic, retried}) {
    dead_letter_topic = name + "-dlt";
    const ProcessResult imported = run_import();
    EXPECT_THAT(imported.err, HasSubstr(name + "-group"));
    ASSERT_THAT(imported.out, HasSubstr("Imported 2 records")) << imported.err;

    const std::string id = wait_for_entry("k", 2);
    EXPECT_EQ(get_string_field(list_entries().at(0), "reason"), "java.lang.IllegalStateException: no stock for one");
    const JsonLines records = parse_json_lines(run_and_expect_success({"parked", "export", id}));
    const Record original = read_all(name).at(0).key == "k" ? read_all(name).at(0) : read_all(name).at(1);
    EXPECT_EQ(records.at(0).at("timestamp"), original.timestamp->time_since_epoch().count());
    EXPECT_EQ(records.at(0).at("headers").as_array().size(), 1U);

    std::filesystem::remove(handled_file);
    run_and_expect_success({"parked", "retry", id});
    ASSERT_TRUE(wait_until([&] { return list_entries().empty(); }));
    EXPECT_THAT(read_handled_records(), ElementsAre(name + " 0 one", name + " 1 fatal-two"));
  }
}

}  // namespace
}  // namespace layby::test
