#include "secured/cluster.hpp"
#include "system/system_fixture.hpp"

namespace layby::test::secured {
namespace {

using testing::HasSubstr;

class DeniedJob : public SystemFixture {};
LAYBY_ON_KAFKA(DeniedJob);

TEST_P(DeniedJob, IsRefusedPerEntryWhileOpsKeepsLeading) {
  const std::string prefix = make_unique_name("team");
  const auto with_names = [&](Strings arguments) {
    arguments.insert(arguments.end(), {"--prefix", prefix, "--coordination-topic", prefix + "-leases"});
    return arguments;
  };
  const Strings ops_arguments{"ops", "--service", service, "--topic", topic, "--context", context};
  const auto run_for_ops = [&](const char* command, const Strings& extra) {
    Strings arguments = ops_arguments;
    arguments.insert(arguments.begin(), command);
    return run_process(make_layby_command(arguments, extra));
  };
  run_admin_script(
      run_for_ops("plan", with_names({"--principal", "User:ops", "--partitions", "4", "--replication-factor", "1"}))
          .out);
  broker().produce(std::vector<Record>{{topic, "a", "bad"}, {topic, "b", "bad"}, {topic, "c", "bad"}});
  broker_arguments = with_names(get_broker_flags());
  ASSERT_EQ(run_process(make_run_command({"--until-idle", "--exec", "exit 65"})).status, 0);

  broker_arguments = with_names(to_flags(make_sasl_settings("PLAIN", "ops")));
  const std::string commands = prefix + "." + service + ".default.commands";
  set_acl({"User:ops", "Topic", commands, "literal", "Write"}, false);
  const auto denied = HasSubstr("Write on the topic " + commands);
  ASSERT_TRUE(wait_until([&] { return testing::Value(run_for_ops("doctor", broker_arguments).out, denied); }));
  start_ops();
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 3; }));

  const JsonLines outcomes =
      parse_json_lines(run_client_command({"parked", "retry", "--service", service, "--yes", "--json"}).out);
  ASSERT_EQ(outcomes.size(), 3U);
  for (const auto& outcome : outcomes) EXPECT_THAT(get_string_field(outcome, "detail"), denied);
  EXPECT_THAT(ops->read_stderr(), testing::Not(HasSubstr("resigned as leader")));
}

}  // namespace
}  // namespace layby::test::secured
