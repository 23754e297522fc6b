#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <memory>
#include <sstream>

#include <unistd.h>

#include "cli/commands/commands.hpp"
#include "cli/options/broker_options.hpp"
#include "cli/runtime/signals.hpp"
#include "cli/runtime/supervisor.hpp"
#include "core/auto_reset_event.hpp"
#include "core/logger.hpp"
#include "election/access_requirements.hpp"
#include "election/timing.hpp"
#include "election/transactional_id_check.hpp"
#include "layby/campaign.hpp"
#include "layby/error.hpp"

namespace layby::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

struct ElectOptions {
  BrokerOptions broker;
  std::string role;
  std::optional<std::string> member;
  Duration lease = ElectorOptions{}.lease;
  Duration grace = 10s;
  std::vector<std::string> command;
};

/// Checked at startup, so that a standby does not first fail at failover.
void require_executable(const std::string& name) {
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  std::istringstream directories{name.contains('/') ? "." : path != nullptr ? path : "/bin:/usr/bin"};
  for (std::string directory; std::getline(directories, directory, ':');) {
    const auto file = std::filesystem::path{directory} / name;
    if (access(file.c_str(), X_OK) == 0 && is_regular_file(file)) return;
  }
  throw ConfigError(std::format("'{}' is not a program that can be run; check its name and PATH", name));
}

/// Until the command exits, keeps its kill deadline before the earliest start of a successor.
int run_as_leader(const Tenure& tenure, const Supervisor& supervisor, core::AutoResetEvent& changed,
                  const ElectOptions& options) {
  const std::stop_token signal_token = get_signal_stop_token();
  const std::stop_token leadership_token = tenure.stop_token();
  const std::stop_callback on_signal{signal_token, [&] { changed.notify(); }};
  const std::stop_callback on_loss{leadership_token, [&] { changed.notify(); }};
  // After a lease lapses, the command gets half of the safety margin to exit, and SIGKILL gets the other half.
  const Duration kill_margin = election::ElectionTiming{options.lease}.margin() / 2;

  auto grace_deadline = steady_clock::time_point::max();
  bool is_leadership_lost = false;
  while (!supervisor.get_exit_status()) {
    const auto now = steady_clock::now();
    const Duration remaining = tenure.remaining() - kill_margin;
    is_leadership_lost = leadership_token.stop_requested();
    const bool is_stopping = signal_token.stop_requested();
    if (is_stopping) grace_deadline = std::min(grace_deadline, now + options.grace);
    supervisor.send_message(
        {tenure.term(), std::min(now + remaining, grace_deadline), is_leadership_lost || is_stopping});
    changed.wait_for(std::max(remaining / 3, 5ms));
  }
  return is_leadership_lost ? lost_leadership_status : *supervisor.get_exit_status();
}

int run_elect(const ElectOptions& options, const CommandContext& context) {
  const Role role{options.role};
  const MemberId member = options.member ? MemberId{*options.member} : MemberId::unique();
  require_executable(options.command.front());

  core::AutoResetEvent changed;
  std::stop_source done;
  const Supervisor supervisor{role, options.command, [&] {
                                changed.notify();
                                done.request_stop();
                              }};
  const core::Logger log{context.log};
  const auto log_holder = [&](const Role&, const std::optional<MemberId>& holder) {
    if (holder && holder != member) log.info("role {}: standing by while {} leads", role.str(), holder->str());
  };
  const Broker broker = options.broker.connect(context.log);
  const broker::AccessRequirements requirements = election::get_access_requirements(broker.names(), role);
  Elector elector{broker, {member, options.lease, context.log, log_holder}};
  broker::check_access(*broker.backend(), requirements);
  election::check_transactional_id_unused(broker, role, options.lease);
  const Campaign campaign = elector.campaign(role);

  const std::stop_callback on_signal{get_signal_stop_token(), [&] { done.request_stop(); }};
  const auto tenure = campaign.wait_to_lead(done.get_token());
  if (!tenure && supervisor.get_exit_status())
    throw Error("the supervisor process elect-keeper was killed; start layby elect again");
  if (!tenure) return 0;
  campaign.set_candidacy(Candidacy::withdrawn);
  return run_as_leader(*tenure, supervisor, changed, options);
}

}  // namespace

void add_elect_command(Command& root) {
  const auto options = std::make_shared<ElectOptions>();
  Command& command = root.add_subcommand("elect", "Run a command on the one machine that leads a role");
  command.add_positional("ROLE", options->role, "The role to lead; it is used as a Kafka transactional id")
      .set_required();
  command.add_option("--member", options->member, "This process's member id; unique by default").set_value_name("ID");
  command.add_option("--lease", options->lease, "How long the role stays empty after its leader crashes");
  command.add_option("--grace", options->grace, "How long the command has to exit after SIGTERM or SIGINT");
  options->broker.add_to(command);
  command
      .add_trailing(
          "COMMAND", options->command,
          "Runs once, with LAYBY_TERM set. Its exit status is passed on; 75 means that the leadership was lost")
      .set_required();
  command.set_action([options](const CommandContext& context) { return run_elect(*options, context); });
}

}  // namespace layby::cli
