#include <csignal>

#include <boost/algorithm/string/replace.hpp>

#include "secured/cluster.hpp"
#include "system/system_fixture.hpp"

namespace layby::test::secured {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::Value;

Strings operator+(Strings words, const Strings& extra) {
  words.insert(words.end(), extra.begin(), extra.end());
  return words;
}

/// An installation with names of its own, whose users may do only what they are granted.
class LockedDown : public SystemFixture {
 protected:
  struct ProcessSpec {
    const char* user;
    const char* mechanism;
    Strings options;
  };

  [[nodiscard]] Strings make_login_flags(const ProcessSpec& spec) const {
    return to_flags(make_sasl_settings(spec.mechanism, spec.user)) + names;
  }

  [[nodiscard]] std::string run_plan(const ProcessSpec& spec, const Strings& extra = {}) const {
    const Strings options{"--principal", std::string{"User:"} + spec.user, "--partitions",
                          "4",           "--replication-factor",           "1"};
    const ProcessResult finished =
        run_process(make_layby_command(Strings{"plan"} + spec.options + options + names + extra));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.out;
  }

  [[nodiscard]] ProcessResult run_doctor(const ProcessSpec& spec, const Strings& extra = {}) const {
    return run_process(make_layby_command(Strings{"doctor"} + spec.options + extra, make_login_flags(spec)));
  }
  [[nodiscard]] bool wait_until_doctor_passes(const ProcessSpec& spec) const {
    return wait_until([&] { return run_doctor(spec).status == 0; });
  }

  [[nodiscard]] Strings make_node_command(const Strings& extra) {
    broker_arguments = make_login_flags(node);
    return make_run_command(extra);
  }

  void produce(const std::string& lines) const {
    ASSERT_EQ(
        run_process(make_layby_command({"produce", "--topic", topic, "-K", ":"}, get_broker_flags()), {.input = lines})
            .status,
        0);
  }

  /// Waits for the key to park, and returns its id.
  [[nodiscard]] std::string wait_until_parked(const std::string& key) const {
    JsonLines lines;
    EXPECT_TRUE(wait_until([&] { return (lines = list_entries({"--key", key})).size() == 1; }))
        << key << ops->read_stderr();
    return get_string_field(lines.at(0), "id");
  }

  void expect_done(const Strings& arguments, const std::string& output = {}) const {
    const ProcessResult finished = run_client_command(arguments);
    EXPECT_EQ(finished.status, 0) << testing::PrintToString(arguments) << finished.out << finished.err;
    EXPECT_THAT(finished.out, HasSubstr(output));
  }

  std::string prefix = make_unique_name("team");
  std::string role = prefix + ".it's a role";
  Strings names{"--prefix", prefix, "--coordination-topic", prefix + "-leases"};
  Strings subscription{"--service", service, "--topic", topic, "--context", context};
  ProcessSpec node{"service", "PLAIN", subscription};
  ProcessSpec console{"ops", "SCRAM-SHA-512", Strings{"ops"} + subscription};
  ProcessSpec elector{"elector", "PLAIN", {"--role", role}};
};
LAYBY_ON_KAFKA(LockedDown);

/// Applies the plans, and runs ops and a node that rejects the value "bad" until it is fixed.
class Planned : public LockedDown {
 protected:
  void SetUp() override {
    EXPECT_EQ(run_doctor(node).status, 1);
    run_admin_script(run_plan(node) + run_plan(console) + run_plan(elector) + run_plan(importer));
    for (const ProcessSpec& spec : {node, console, elector, importer}) {
      ASSERT_TRUE(wait_until_doctor_passes(spec)) << run_doctor(spec).out;
      EXPECT_THAT(run_doctor(spec).out, HasSubstr("0 faults, 0 warnings"));
    }
    broker_arguments = make_login_flags(console);
    start_ops();
    running = std::make_unique<Process>(
        make_node_command({"--exec", "v=$(cat); [ $v != bad ] || [ -e " + fixed + " ] || exit 65; echo $v"}));
  }

  void expect_handled(const std::string& value) const {
    EXPECT_TRUE(wait_until([&] { return Value(running->read_stdout(), HasSubstr(value + "\n")); }))
        << value << running->read_stderr();
  }

  void run_repair_commands() const {
    produce("a:bad\na:a2\nb:bad\nb:b2\nc:bad\nd:bad\ne:e1\n");
    expect_handled("e1");
    expect_done({"parked", "show", wait_until_parked("a")}, "bad");
    expect_done({"parked", "skip", wait_until_parked("b"), "--yes"});
    expect_handled("b2");
    expect_done({"parked", "replace", wait_until_parked("c"), "--value-file",
                 temp_directory().write("value", "corrected"), "--yes"});
    expect_handled("corrected");
    expect_done({"archive", "export"}, "bad");
    (void)wait_until_parked("d");
    for (const char* key : {"c", "d"}) expect_done({"erase", service, "--key", key, "--yes"});
    (void)temp_directory().write("fixed", "");
    expect_done({"parked", "retry", wait_until_parked("a")});
    expect_handled("a2");
  }

  void import_a_dead_letter() const {
    broker().produce(std::vector{Record{.topic = dead_letters,
                                        .key = "f",
                                        .value = "imported",
                                        .headers = {{"__connect.errors.topic", topic},
                                                    {"__connect.errors.partition", "1"},
                                                    {"__connect.errors.offset", "0"}}}});
    const ProcessResult finished = run_process(make_layby_command(
        {"import", "--service", service, "--from-topic", dead_letters, "--context", context, "--repeat", "--yes"},
        make_login_flags(importer)));
    EXPECT_THAT(finished.out, HasSubstr("Imported 1")) << finished.err;
    EXPECT_THAT(finished.err, Not(HasSubstr("ACL")));
    expect_done({"parked", "retry", wait_until_parked("f")});
    expect_handled("imported");
  }

  std::string fixed = temp_directory().path() / "fixed";
  std::string topic_prefix = prefix + "." + service + ".default.";
  std::string dead_letters = make_topic();
  ProcessSpec importer{"importer", "PLAIN", Strings{"import", "--from-topic", dead_letters} + subscription};
  std::unique_ptr<Process> running;
};
LAYBY_ON_KAFKA(Planned);

TEST_P(Planned, ExactlyThePlanSufficesForTheWholeLifecycle) {
  run_repair_commands();
  import_a_dead_letter();

  const auto epoch = backend().find_current_epoch(topic_prefix + "0");
  EXPECT_EQ(run_doctor(node).status, 0);
  EXPECT_EQ(run_doctor(console).status, 0);
  EXPECT_EQ(backend().find_current_epoch(topic_prefix + "0"), epoch);
  EXPECT_EQ(
      run_process(make_layby_command(Strings{"elect", role} + make_login_flags(elector), {"--", "echo", "led"})).out,
      "led\n");

  expect_done({"pause", service});
  expect_done({"seek", service, "--to", "latest", "--yes"});
  expect_done({"resume", service});
  expect_done({"retire", service, "--yes"});
  ops->send_signal(SIGTERM);
  for (const ProcessResult& ended : {running->wait(), ops->wait()}) {
    EXPECT_EQ(ended.status, 0);
    EXPECT_THAT(ended.err, AllOf(Not(HasSubstr("ACL")), Not(HasSubstr("uthoriz"))));
  }
}

TEST_P(Planned, ARevokedAclIsNamedAndLosesNoRecord) {
  produce("z:z1\n");
  expect_handled("z1");
  const auto run_without_acl = [&](const ProcessSpec& spec, const char* operation, const std::string& name,
                                   const std::function<void()>& body) {
    const Acl acl{std::string{"User:"} + spec.user, "Topic", name, "literal", operation};
    set_acl(acl, false);
    EXPECT_TRUE(wait_until([&] { return run_doctor(spec).status == 1; }));
    body();
    set_acl(acl, true);
    EXPECT_TRUE(wait_until_doctor_passes(spec));
  };
  const auto mentions_write_acl = [&](const std::string& name) {
    return testing::ContainsRegex(topic_prefix + name + "[^\n]*Write on the topic|Write on the topic " + topic_prefix +
                                  name);
  };
  run_without_acl(node, "Write", topic_prefix + "held", [&] {
    produce("a:bad\na:a2\n");
    EXPECT_TRUE(wait_until([&] { return Value(running->read_stderr(), mentions_write_acl("held")); }))
        << running->read_stderr();
  });
  const std::string id = wait_until_parked("a");
  run_without_acl(console, "Write", topic_prefix + "commands", [&] {
    const ProcessResult refused = run_client_command({"parked", "skip", id, "--yes"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.out + refused.err, mentions_write_acl("commands"));
  });
  for (const std::string& name : {prefix + "." + context + ".log", prefix + "." + context + ".commands"}) {
    run_without_acl(console, "Read", name, [&] {
      EXPECT_TRUE(wait_until([&] {
        return Value(ops->read_stderr(), testing::ContainsRegex(name + "[^\n]*Read on the topic"));
      })) << ops->read_stderr();
    });
  }
  expect_done({"parked", "skip", id, "--yes"});
  expect_handled("a2");
}

TEST_P(LockedDown, EachMissingAclIsNamed) {
  run_admin_script(run_plan(node) + run_plan(console) + run_plan(elector));
  const Strings start_node = make_node_command({"--until-idle", "--exec", "true"});
  const Strings start_elect = make_layby_command(Strings{"elect", role} + make_login_flags(elector), {"--", "true"});
  for (const auto& [spec, start] : {std::pair{node, start_node}, {elector, start_elect}}) {
    const boost::json::value planned = parse_json_lines(run_plan(spec, {"--json"})).at(0);
    for (const auto& element : planned.at("acls").as_array()) {
      const Acl acl{get_string_field(element, "principal"), get_string_field(element, "resource_type"),
                    get_string_field(element, "resource_name"), get_string_field(element, "pattern_type"),
                    get_string_field(element, "operation")};
      SCOPED_TRACE(acl.operation + " " + acl.resource_name);
      const auto mentions_acl = AllOf(HasSubstr(acl.operation + " on the"), HasSubstr(acl.resource_name));
      set_acl(acl, false);
      ProcessResult doctor_result;
      ASSERT_TRUE(wait_until([&] { return Value((doctor_result = run_doctor(spec)).out, mentions_acl); }))
          << doctor_result.out;
      EXPECT_EQ(doctor_result.status, 1);

      // A process starts without access to ops, and without the ACLs that only the doctor needs.
      if (acl.operation != "DescribeConfigs" && acl.resource_name != prefix + "." + context + ".commands") {
        const ProcessResult started = run_process(start);
        EXPECT_EQ(started.status, 1);
        EXPECT_THAT(started.err, mentions_acl);
      }
      set_acl(acl, true);
    }
  }
}

TEST_P(LockedDown, TheDoctorsFixesResolveItsFindings) {
  const std::string topic_prefix = prefix + "." + service + ".default.";
  broker().create_topic(topic_prefix + "held", 4);
  const auto apply_fixes = [&] {
    std::string script;
    for (const auto& finding : parse_json_lines(run_doctor(node, {"--json"}).out)) {
      if (finding.at("fix").is_string()) script += get_string_field(finding, "fix") + "\n";
    }
    run_admin_script(boost::replace_all_copy(script, get_listener_address("SASL_SSL"), get_kafka_address()));
  };
  // Findings about a topic appear only once the user may describe it.
  apply_fixes();
  ASSERT_TRUE(wait_until([&] { return !run_doctor(node).out.contains("lacks Read"); }));
  EXPECT_THAT(run_doctor(node).out, HasSubstr(topic_prefix + "ledger does not exist, and this user may not create it"));
  apply_fixes();
  ASSERT_TRUE(wait_until_doctor_passes(node)) << run_doctor(node).out;

  produce("a:1\n");
  EXPECT_EQ(run_process(make_node_command({"--until-idle", "--exec", "exit 65"})).out, "handled 0, parked 1, held 1\n");
}

}  // namespace
}  // namespace layby::test::secured
