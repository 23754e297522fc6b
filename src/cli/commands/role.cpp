#include <format>
#include <memory>

#include <boost/json/object.hpp>

#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/ops/display.hpp"
#include "cli/options/broker_options.hpp"
#include "core/join.hpp"
#include "core/logger.hpp"
#include "election/broker_transport.hpp"
#include "layby/coordination.hpp"
#include "ops/api/role_summary.hpp"

namespace layby::cli {
namespace {

struct RoleOptions {
  BrokerOptions broker;
  std::string role;
  bool json = false;
};

int run_role_list(const RoleOptions& options, const CommandContext& context) {
  const auto transport = std::make_shared<election::BrokerTransport>(options.broker.connect(context.log));
  std::vector<responses::RoleSummary> roles;
  for (const Role& role : transport->list_roles()) {
    try {
      const RoleState state = CoordinationClient{transport}.read_state(role);
      roles.push_back(ops::make_role_summary(role, state, SystemClock{}.now()));
    } catch (const FormatError& error) {
      core::Logger{context.log}.warning("{}", error.what());
    }
  }
  print_role_list(roles, options.json);
  return 0;
}

std::string describe_coordinator_state(const LeadershipStatus& status) {
  if (!status.held()) return "has no epoch for this role";
  std::string epoch = "is at " + status.token().str();
  if (!status.state.lease) return epoch;
  return epoch + (status.current() ? ", and accepts the holder's writes" : ", so the holder is fenced");
}

int run_role_describe(const RoleOptions& options, const CommandContext& context) {
  const Role role{options.role};
  const auto status = CoordinationClient{coordination_transport(options.broker.connect(context.log))}.describe(role);
  if (!status.held() && status.state == RoleState{}) {
    throw Error(std::format("nobody has run for the role '{}'; layby role list shows the roles", role.str()));
  }

  const responses::RoleSummary summary = ops::make_role_summary(role, status.state, SystemClock{}.now());
  if (options.json) {
    boost::json::object json = responses::to_json(summary);
    json["coordinator_token"] = status.held() ? boost::json::value(status.token().str()) : nullptr;
    json["current"] = status.current();
    print_json_line(json);
    return 0;
  }
  const Row row = make_role_row(summary);
  write_output(format_table({{"Role", row[0]},
                             {"Holder", row[1]},
                             {"Term", row[2]},
                             {"Token", row[3]},
                             {"Lease", row[4]},
                             {"Coordinator", describe_coordinator_state(status)},
                             {"Standbys", summary.standbys.empty() ? "none" : core::join(summary.standbys, ", ")}}));
  return 0;
}

}  // namespace

void add_role_command(Command& root) {
  const auto options = std::make_shared<RoleOptions>();
  Command& role = root.add_subcommand("role", "Show who leads what");
  role.add_flag("--json", options->json, "Print one JSON object a role");
  options->broker.add_to(role);

  role.add_subcommand("list", "Show every role that has a holder or a member")
      .set_action([options](const CommandContext& context) { return run_role_list(*options, context); });
  Command& describe_command =
      role.add_subcommand("describe", "Show one role, and ask the broker whether its holder can write");
  describe_command.add_positional("ROLE", options->role, "The role's name").set_required();
  describe_command.set_action(
      [options](const CommandContext& context) { return run_role_describe(*options, context); });
}

}  // namespace layby::cli
