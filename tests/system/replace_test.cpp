#include <csignal>

#include "system/repair_fixture.hpp"

namespace layby::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class ValueReplacement : public RepairFixture {
 protected:
  void SetUp() override {
    start_ops();
    start_node();
  }
  [[nodiscard]] ProcessResult run_replace(const std::string& id, const std::string& value,
                                          const Strings& extra_arguments = {"--yes"}) const {
    Strings arguments{"parked", "replace", id, "--value-file", temp_directory().write("value", value).string()};
    arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
    return run_client_command(arguments);
  }
};
LAYBY_ON_BOTH_BROKERS(ValueReplacement);

TEST_P(ValueReplacement, DeliversReplacementInOrderAndArchivesOriginal) {
  produce({{"a", "bad\xff"}, {"a", "second"}});
  const std::string id = wait_for_entry("a", 2);
  EXPECT_THAT(run_replace(id, "fixed", {"--dry-run"}).err,
              AllOf(HasSubstr("Corrected"), HasSubstr("Without --dry-run")));
  EXPECT_THAT(run_replace(id, "fixed", {}).err, HasSubstr("add --yes"));
  EXPECT_THAT(run_replace(id, "").err, HasSubstr("is empty"));
  EXPECT_THAT(run_replace(id,
                          "\xEF\xBB\xBF"
                          "fixed")
                  .err,
              HasSubstr("byte order mark"));

  const ProcessResult failed = run_replace(id, "bad-again", {"--yes", "--note", "first try"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, HasSubstr("the corrected one failed too"));
  EXPECT_THAT(run_replace(id, "too late").out, HasSubstr("REFUSED"));
  const std::string current_id = wait_for_entry("a", 2);
  EXPECT_THAT(run_and_expect_success({"parked", "export", current_id}),
              AllOf(HasSubstr(R"("bad-again")"), HasSubstr(R"("second")")));

  // The value exceeds the broker's record size limit, and a new owner applies it.
  node->send_signal(SIGKILL);
  start_node();
  const ProcessResult done = run_replace(current_id, std::string(9'000'040, 'x'));
  EXPECT_THAT(done.out, HasSubstr("REPLACED")) << done.err;
  ASSERT_TRUE(wait_until([&] { return list_entries().empty(); }));
  EXPECT_THAT(read_handled_records(), ElementsAre("a=" + std::string(40, 'x') + "+9000000", "a=second+0"));

  const JsonLines archived =
      parse_json_lines(run_and_expect_success({"archive", "list", "--json", "--cause", "replaced"}));
  ASSERT_EQ(archived.size(), 2U);
  EXPECT_EQ(get_string_field(archived[1], "note"), "first try");
  EXPECT_FALSE(archived[0].as_object().contains("value"));
  EXPECT_THAT(run_and_expect_success({"parked", "history"}), AllOf(HasSubstr("replace"), HasSubstr("first try")));
  for (const Record& record : read_all("layby." + context + ".log")) {
    EXPECT_THAT(record.value.value_or(""), Not(HasSubstr("xxxxxxxx")));
  }
}

TEST_P(ValueReplacement, TheArchiveIsFilteredAndExportedForProduce) {
  const std::string large = "bad" + std::string(700'000, '\xfe');
  std::vector<std::pair<std::string, std::string>> records{{"b", large}, {"a", "bad"}};
  for (int i = 0; i < 1100; ++i) records.emplace_back("a", std::to_string(i));
  produce(records);
  run_and_expect_success({"parked", "skip", wait_for_entry("b", 1), "--yes"});
  run_and_expect_success({"parked", "skip", "--all-held", wait_for_entry("a", 1101), "--yes"});

  EXPECT_EQ(parse_json_lines(run_and_expect_success({"archive", "list", "--json", "--service", service})).size(),
            1102U);
  EXPECT_THAT(run_and_expect_success({"archive", "list", "--key", "b"}),
              AllOf(HasSubstr("700003"), HasSubstr("skipped")));
  for (const Strings& empty_filter :
       {Strings{"--cause", "replaced"}, {"--topic", "other"}, {"--by", "nobody"}, {"--until", "1h"}}) {
    EXPECT_THAT(run_and_expect_success({"archive", "export", empty_filter[0], empty_filter[1]}), IsEmpty());
  }

  const std::string copy = make_topic();
  const ProcessResult produced =
      run_process(make_layby_command({"produce", "--json", "--topic", copy}, broker_arguments),
                  {.input = run_and_expect_success({"archive", "export"})});
  ASSERT_EQ(produced.status, 0) << produced.err;
  std::vector<std::pair<std::string, std::string>> copied;
  for (const Record& record : read_all(copy)) copied.emplace_back(*record.key, *record.value);
  EXPECT_TRUE(copied == records);
}

}  // namespace
}  // namespace layby::test
