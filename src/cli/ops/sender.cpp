#include "cli/ops/sender.hpp"

#include <algorithm>
#include <print>

#include "cli/io/printing.hpp"
#include "cli/ops/outcomes.hpp"
#include "cli/options/action_options.hpp"
#include "core/ids.hpp"
#include "core/time.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

json::object add_id_and_target(json::object request, const ActionTarget& target) {
  request["action"] = core::generate_uuid();
  if (target.versioned_id.empty()) {
    request["service"] = target.subscription.service;
    request["subscription"] = target.subscription.name;
  } else {
    request["id"] = target.versioned_id;
  }
  return request;
}

}  // namespace

// Polling repeats the POST, which is idempotent: ops applies each action id once.
ActionOutcomes wait_for_outcomes(OpsClient& client, std::size_t action_count, Duration timeout,
                                 const std::function<ActionOutcomes(const std::string& wait)>& post) try {
  const core::SteadyClock clock;
  const Time deadline = clock.now() + timeout;
  while (true) {
    const Duration wait = std::clamp<Duration>(deadline - clock.now(), 0s, 20s);
    ActionOutcomes outcomes = post(core::format_duration(wait));
    if (std::ranges::all_of(outcomes, &responses::ActionProgress::settled) || clock.now() >= deadline) return outcomes;
  }
} catch (const std::exception&) {
  if (client.may_have_acted()) {
    std::println(stderr, "{} may still take effect: see `layby parked history`.",
                 format_count(action_count, "action", "actions"));
  }
  throw;
}

ActionOutcomes send_actions(OpsClient& client, const OpsOptions& options, const json::object& request,
                            std::span<const ActionTarget> targets) {
  json::array requests;
  for (const ActionTarget& target : targets) requests.emplace_back(add_id_and_target(request, target));
  const json::object body{{"user", get_user_name()}, {"actions", requests}};
  ActionOutcomes outcomes = wait_for_outcomes(client, targets.size(), options.timeout, [&](const std::string& wait) {
    return client.post<responses::ActionProgressList>({"actions"}, {{"wait", wait}}, body).actions;
  });
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const ActionTarget& target = targets[index];
    responses::ActionProgress& outcome = outcomes.at(index);
    if (outcome.result == responses::ActionResult::pending) {
      outcome.detail =
          format_timeout_detail(options, outcome.decided ? target.subscription.text() : "ops's deciding replica");
    }
    print_outcome(options, target.versioned_id.empty() ? target.subscription.text() : target.versioned_id, outcome);
  }
  return outcomes;
}

responses::ActionProgress send_action(OpsClient& client, const OpsOptions& options, const json::object& request,
                                      const ActionTarget& target) {
  return send_actions(client, options, request, {&target, 1}).front();
}

bool is_done(const responses::ActionProgress& outcome) { return outcome.result == responses::ActionResult::done; }

std::uint64_t count_done(const ActionOutcomes& outcomes) { return std::ranges::count_if(outcomes, is_done); }

}  // namespace layby::cli
