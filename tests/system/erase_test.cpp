#include <csignal>

#include "broker/embedded/cleaner.hpp"
#include "ledger/messages.hpp"
#include "ledger/parcels.hpp"
#include "system/repair_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The key and each of its values and reasons contain this text.
constexpr std::string_view secret = "hush";

class Erasing : public RepairFixture {
 protected:
  /// Puts the key in every topic that can contain one.
  void SetUp() override {
    start_ops();
    start_node();
    produce({{key, "bad-hush-1"}, {"other", "bad-kept"}, {"other", "bad-kept-too"}});
    run_and_expect_success({"parked", "skip", wait_for_entry(key, 1), "--yes", "--note", "asked by " + key});
    run_and_expect_success({"parked", "skip", wait_for_entry("other", 2), "--yes"});
    produce({{key, "bad-hush-2"}, {key, "hush-3" + std::string(600'000, '.') + "hush"}});
    const std::string id = wait_for_entry(key, 2);
    ASSERT_EQ(run_client_command({"parked", "retry", "--key", key, "--yes"}).status, 1);
    const std::string file = temp_directory().write("value", "bad-hush-4").string();
    ASSERT_THAT(run_client_command({"parked", "replace", id, "--value-file", file, "--yes"}).out,
                HasSubstr("bad-hush-4"));
    // Simulates a replica that died between storing a parcel and sending its command.
    ledger::store_payloads(backend(), topics.parcels(), id.substr(0, 20), std::vector<std::string>{"hush-5"});
  }

  /// The records of layby's topics that compaction would keep, and that contain `secret`.
  [[nodiscard]] Strings find_secret_records() const {
    return find_records(
        [](const std::string& name, const std::string& value) { return (name + value).contains(secret); });
  }

  /// "TOPIC KEY" of each record that compaction would keep, and whose key and value satisfy `matches`.
  [[nodiscard]] Strings find_records(const std::function<bool(const std::string&, const std::string&)>& matches) const {
    Strings matching_records;
    for (const std::string& name : {topics.ledger(), topics.held(), topics.archive(), topics.commands(),
                                    topics.parcels(), topics.nodes(), ops_commands, "layby." + context + ".log"}) {
      EXPECT_TRUE(backend().get_topic_settings(name).compacted) << name;
      std::map<std::pair<Partition, std::string>, std::string> latest;
      for (const Record& record : read_all(name)) latest[{*record.partition, *record.key}] = record.value.value_or("");
      for (const auto& [partition_and_key, value] : latest) {
        if (matches(partition_and_key.second, value)) matching_records.push_back(name + " " + partition_and_key.second);
      }
    }
    return matching_records;
  }

  [[nodiscard]] std::string read_all_listings() const {
    return run_and_expect_success({"parked", "list", "--json"}) +
           run_and_expect_success({"parked", "list", "--json", "--status", "resolved"}) +
           run_and_expect_success({"parked", "causes", "--json", "--status", "resolved"}) +
           run_and_expect_success({"parked", "history", "--json"}) + run_and_expect_success({"job", "list", "--json"}) +
           run_and_expect_success({"archive", "export"});
  }

  std::string key = "anna-hush";
  std::string ops_commands = ledger::get_ops_commands_topic({}, context);
};
LAYBY_ON_BOTH_BROKERS(Erasing);

TEST_P(Erasing, NoTopicKeepsTheKeyItsRecordsOrItsReasons) {
  EXPECT_EQ(run_and_expect_success({"erase", service, "--key", key, "--dry-run", "--json"}),
            R"({"service":")" + service +
                R"(","subscription":"default","held":2,"archived":2,"open":1,"resolved":1})"
                "\n");
  EXPECT_THAT(run_client_command({"erase", service, "--key", key}).err, HasSubstr("add --yes"));
  for (const char* flag : {"--dry-run", "--yes"}) {
    EXPECT_THAT(run_client_command({"erase", service, "--key", "\x1b[2J", flag}).err,
                HasSubstr(R"(the key '\x1b[2J')"));
  }
  EXPECT_GT(find_secret_records().size(), 10U);
  const std::vector<Record> published = read_all(ops_commands);

  run_and_expect_success({"erase", service, "--key", key, "--yes", "--note", "request 12 from " + key});
  EXPECT_TRUE(wait_until([&] { return find_secret_records().empty(); }))
      << testing::PrintToString(find_secret_records());
  EXPECT_THAT(read_all_listings(), AllOf(Not(HasSubstr(secret)), HasSubstr("request 12 from [erased]"),
                                         HasSubstr(R"("value":"bad-kept")"), HasSubstr("bad-kept-too")));
  EXPECT_THAT(read_handled_records(), IsEmpty());

  // Simulates a frozen node that resumes and publishes everything again.
  for (const Record& record : published) {
    if (!record.key->starts_with("order/") && record.value) broker().produce(std::vector{record});
  }
  EXPECT_TRUE(wait_until([&] { return find_secret_records().empty(); }))
      << testing::PrintToString(find_secret_records());
  EXPECT_THAT(read_all_listings(), Not(HasSubstr(secret)));

  // New records of the key are delivered.
  produce({{key, "new"}});
  EXPECT_TRUE(wait_until([&] { return !read_handled_records().empty(); }));
  EXPECT_THAT(read_handled_records(), ElementsAre(key + "=new+0"));
}

TEST_P(Erasing, ALogThatIsRebuiltBeforeCompactionDoesNotBringTheKeyBack) {
  run_and_expect_success({"erase", service + "/default", "--key", key, "--yes"});
  ops.reset();
  backend().delete_topic("layby." + context + ".log");
  start_ops();
  EXPECT_TRUE(wait_until([&] { return find_secret_records().empty(); }))
      << testing::PrintToString(find_secret_records());
  EXPECT_THAT(read_all_listings(), AllOf(Not(HasSubstr(secret)), HasSubstr("bad-kept-too")));
}

TEST_P(Erasing, ARetiredSubscriptionLosesItsHeldRecordsToo) {
  run_and_expect_success({"retire", service, "--export", (temp_directory().path() / "held.jsonl").string(), "--yes"});
  ASSERT_TRUE(
      wait_until([&] { return list_entries().empty() && run_and_expect_success({"status", "--json"}).empty(); }));
  const ProcessResult erased = run_client_command({"erase", service, "--key", key, "--yes"});
  EXPECT_EQ(erased.status, 0) << erased.err;
  EXPECT_THAT(erased.out, HasSubstr("held records erased: 2"));
  EXPECT_THAT(erased.err, HasSubstr("export file"));
  EXPECT_THAT(read_all_listings(), AllOf(Not(HasSubstr(secret)), HasSubstr(R"("value":"bad-kept")")));
  EXPECT_THAT(find_secret_records(), IsEmpty());
}

TEST_P(Erasing, TheKeyIsRedactedInOtherEntriesReasonsAndInNotes) {
  // The handler's reason quotes the value in lower case, so it has the key although the record does not.
  const std::string mention = "third cannot have bad for ";
  produce({{"third", "bad for ANNA-HUSH"}, {"third", "bad-second"}, {"third", "bad for ANNA-HUSH"}});
  run_and_expect_success({"parked", "skip", wait_for_entry("third", 3), "--yes", "--note", "a friend of " + key});
  ASSERT_TRUE(wait_until([&] { return list_entries({"--cause", "bad-second"}).size() == 1; }));
  run_and_expect_success({"parked", "skip", wait_for_entry("third", 2), "--yes"});
  ASSERT_TRUE(wait_until([&] { return list_entries({"--cause", "bad for"}).size() == 1; }));
  ASSERT_EQ(run_client_command({"parked", "retry", "--key", "third", "--yes", "--note", "like " + key}).status, 1);
  run_and_expect_success({"pause", service, "--note", "until " + key + " is erased"});

  run_and_expect_success({"erase", service, "--key", key, "--yes"});
  EXPECT_TRUE(wait_until([&] { return find_secret_records().empty(); }))
      << testing::PrintToString(find_secret_records());
  EXPECT_THAT(read_all_listings(), AllOf(Not(HasSubstr(secret)), HasSubstr("a friend of [erased]"),
                                         HasSubstr("like [erased]"), HasSubstr("until [erased] is erased")));
  EXPECT_THAT(get_string_field(list_entries({"--key", "third"}).at(0), "reason"), HasSubstr(mention + "[erased]"));
  const JsonLines archived = parse_json_lines(run_and_expect_success({"archive", "export", "--key", "third"}));
  ASSERT_EQ(archived.size(), 2U);
  EXPECT_EQ(archived[0].at("value"), "bad for ANNA-HUSH");

  ops.reset();
  backend().delete_topic("layby." + context + ".log");
  start_ops();
  EXPECT_TRUE(wait_until([&] { return find_secret_records().empty(); }))
      << testing::PrintToString(find_secret_records());
  EXPECT_THAT(get_string_field(list_entries({"--key", "third"}).at(0), "reason"), HasSubstr(mention + "[erased]"));
}

TEST_P(Erasing, ARecordWithoutAKeyIsErasedByItsEntryId) {
  run_and_expect_success({"erase", service, "--key", key, "--yes"});
  const auto park_keyless = [&](const std::string& value) {
    broker().produce(std::vector{Record{.topic = topic, .value = value}});
    JsonLines entries;
    EXPECT_TRUE(wait_until([&] { return (entries = list_entries({"--cause", value})).size() == 1; }));
    return get_string_field(entries.at(0), "id");
  };
  const std::string held_id = park_keyless("bad-hush-held");
  const std::string archived_id = park_keyless("bad-hush-archived");
  const std::string other_id = park_keyless("bad-unrelated");
  run_and_expect_success({"parked", "skip", archived_id, "--yes"});

  for (const std::string& id : {held_id, archived_id})
    run_and_expect_success({"erase", service, "--entry", id, "--yes"});
  EXPECT_TRUE(wait_until([&] { return find_secret_records().empty(); }))
      << testing::PrintToString(find_secret_records());
  EXPECT_THAT(read_all_listings(), Not(HasSubstr(secret)));
  EXPECT_THAT(run_and_expect_success({"parked", "export", other_id}), HasSubstr("bad-unrelated"));
  EXPECT_THAT(run_client_command({"erase", service, "--entry", held_id, "--yes"}).err, HasSubstr("NOT_FOUND"));

  produce({{"keyed", "bad"}});
  EXPECT_THAT(run_client_command({"erase", service, "--entry", wait_for_entry("keyed", 1), "--yes"}).err,
              HasSubstr("--key"));
  EXPECT_EQ(list_entries({"--key", "keyed"}).size(), 1U);
}

TEST_P(Erasing, ASeekLosesThePreviewDigests) {
  run_and_expect_success({"pause", service});
  run_and_expect_success({"seek", service, "--to", "latest", "--yes"});
  const auto has_digests = [](const std::string& /*key*/, const std::string& value) {
    return value.contains(R"("previewed":{"shards":[")");
  };
  ASSERT_THAT(find_records(has_digests), Not(IsEmpty()));
  run_and_expect_success({"erase", service, "--key", key, "--yes"});
  EXPECT_THAT(find_records(has_digests), IsEmpty());
  EXPECT_THAT(run_and_expect_success({"parked", "history"}), HasSubstr("seek"));
}

TEST_P(Erasing, AnExternalLedgerIsErasedFromOpsAndReportedAsNotReached) {
  run_and_expect_success({"erase", service, "--key", key, "--yes"});
  const std::string external = make_unique_name("external");
  const ParkedView entry{
      .subscription = {external}, .ref = {"payments", key}, .reason = "hush", .failed_at = Time{1h}, .tail = 1};
  const std::string id = parked_id(entry.subscription, entry.ref);
  const auto publish = [&] {
    broker().produce(std::vector{ledger::to_record(ledger::make_system_message(entry), ops_commands)});
    return wait_until([&] { return list_entries({"--service", external}).size() == 1; });
  };
  ASSERT_TRUE(publish());

  const ProcessResult erased = run_client_command({"erase", external + "/default", "--key", key, "--yes"});
  EXPECT_EQ(erased.status, 1);
  EXPECT_THAT(erased.err, HasSubstr("external ledger"));
  EXPECT_THAT(find_secret_records(), IsEmpty());
  // The id of an external entry is a hash of its key.
  EXPECT_THAT(find_records([&](const std::string& name, const std::string& value) {
                return !value.empty() && (name + value).contains(id);
              }),
              IsEmpty());
  EXPECT_TRUE(publish()) << "ops must show an entry that the ledger still has";
}

class ErasingFromAFile : public Erasing {};
LAYBY_ON_EMBEDDED(ErasingFromAFile);

TEST_P(ErasingFromAFile, AfterCompactionTheBytesAreGone) {
  run_and_expect_success({"erase", service, "--key", key, "--yes"});
  for (Process* process : {node.get(), ops.get()}) {
    process->send_signal(SIGTERM);
    ASSERT_EQ(process->wait().status, 0);
  }
  backend().delete_topic(topic);
  const std::string file = backend().get_address();
  EXPECT_NE((read_file(file) + read_file(file + "-wal")).find(secret), std::string::npos);

  broker::embedded::Store store{file};
  broker::embedded::clean_partitions(store, SystemClock{}.now() + 2h);
  const std::string bytes = read_file(file) + read_file(file + "-wal");
  EXPECT_EQ(bytes.find(secret), std::string::npos);
  EXPECT_NE(bytes.find("bad-kept-too"), std::string::npos);
}

}  // namespace
}  // namespace layby::test
