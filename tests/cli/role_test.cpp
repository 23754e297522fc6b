#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "election/codec.hpp"
#include "layby/coordination.hpp"
#include "support/brokers.hpp"
#include "support/process.hpp"

namespace layby::cli {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class RoleCommand : public test::BrokerTest {
 protected:
  [[nodiscard]] test::ProcessResult run_role_command(test::Strings arguments) const {
    arguments.insert(arguments.begin(), "role");
    return test::run_process(test::make_layby_command(arguments, get_broker_flags()));
  }

  const Role role{test::make_unique_name("role")};
  const std::shared_ptr<CoordinationTransport> transport = coordination_transport(broker());
  const CoordinationClient client{transport, {1h, 1min, 1min}};
};
LAYBY_ON_BOTH_BROKERS(RoleCommand);

TEST_P(RoleCommand, ShowsHolderTermTokenLeaseAndStandbys) {
  const Leadership leader = client.acquire(role, MemberId{"ada"}, 0ms);
  ASSERT_FALSE(client.try_acquire(role, MemberId{"bo\x1b[2J"}));

  const auto json = boost::json::parse(run_role_command({"describe", role.str(), "--json"}).out);
  EXPECT_EQ(json.at("holder"), "ada");
  EXPECT_EQ(json.at("term"), leader.term().value);
  EXPECT_EQ(json.at("token").as_string(), leader.token().str());
  EXPECT_EQ(json.at("coordinator_token"), json.at("token"));
  EXPECT_EQ(json.at("current"), true);
  EXPECT_EQ(json.at("lease").at("live"), true);
  EXPECT_EQ(json.at("standbys"), boost::json::array{"bo\x1b[2J"});

  EXPECT_THAT(run_role_command({"list"}).out,
              ContainsRegex(role.str() + " +ada +" + std::to_string(leader.term().value) + " +" + leader.token().str() +
                            " +live until [^ ]+ +1\n"));

  transport->acquire_epoch(role, 10s, {});
  const std::string text = run_role_command({"describe", role.str()}).out;
  EXPECT_THAT(text, HasSubstr("the holder is fenced"));
  EXPECT_THAT(text, HasSubstr("bo\\x1b[2J"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

TEST_P(RoleCommand, UnknownRoleIsAnError) {
  const auto result = run_role_command({"describe", role.str()});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("nobody has run for the role"));
}

TEST_P(RoleCommand, ListSkipsUndecodableRole) {
  const Role corrupt_role{"a-" + role.str()};
  Record corrupt_record = election::make_tombstone({corrupt_role});
  corrupt_record.value = "bad";
  corrupt_record.partition = transport->get_partition(corrupt_role);
  transport->append(corrupt_record);
  Record unbounded_lease =
      election::make_lease_record(role, {MemberId{"ada"}, {1, 0}, Time::min(), Time::max()}, Term{1});
  unbounded_lease.partition = transport->get_partition(role);
  transport->append(unbounded_lease);

  const auto result = run_role_command({"list", "--json"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr(corrupt_role.str()));
  EXPECT_THAT(result.out, HasSubstr(R"({"role":")" + role.str() + R"(","holder":"ada")"));
}

}  // namespace
}  // namespace layby::cli
