#include "cli/ops/actions.hpp"

#include <format>
#include <print>

#include <boost/describe/enum_to_string.hpp>

#include "cli/io/output.hpp"
#include "cli/io/printing.hpp"
#include "cli/ops/outcomes.hpp"
#include "cli/ops/sender.hpp"
#include "core/ids.hpp"
#include "ledger/action_preconditions.hpp"
#include "ledger/fields.hpp"
#include "ledger/messages.hpp"

namespace layby::cli {

namespace json = boost::json;

std::optional<std::string> find_version_conflict(const ops::EntryVersion& version,
                                                 const responses::EntrySummary& entry) {
  const ops::EntryVersion current = ops::EntryVersion::parse(entry.versioned_id);
  const auto result =
      ledger::check_preconditions({.generation = version.generation, .head = version.head, .tail = version.tail},
                                  {.is_resolved = entry.is_resolved(),
                                   .generation = current.generation,
                                   .head = current.head,
                                   .tail = current.tail.value_or(current.head)});
  if (result) return std::nullopt;
  return ledger::format_rejection(result.error(), entry.outcome.value_or(""), current.to_string());
}

json::object make_action_request(const ActionOptions& action) {
  if (action.rate == 0U) throw ConfigError("--rate must be at least 1");
  check_note(action.note);
  json::object request{{"kind", boost::describe::enum_to_string(action.kind, "")}, {"note", action.note}};
  if (action.retry_spec) {
    ledger::validate(*action.retry_spec);
    request["retry_spec"] = ledger::to_json(*action.retry_spec);
  }
  return request;
}

bool is_unattended(const responses::SubscriptionOverview& subscription) {
  return subscription.state == responses::SubscriptionState::silent ||
         subscription.state == responses::SubscriptionState::stopped;
}

void warn_if_unattended(const responses::Overview& overview, const std::set<std::string>& subscription_names) {
  for (const responses::SubscriptionOverview& status : overview.subscriptions) {
    const std::string name = status.subscription.text();
    if (is_unattended(status) && subscription_names.contains(name)) {
      std::println(stderr, "{} is {}: an action waits for a node to run it.", name, status.state.get_name());
    }
  }
}

std::vector<SubscriptionId> resolve_subscriptions(const std::string& name, const responses::Overview& overview) {
  const std::size_t slash = name.find('/');
  const std::string service = name.substr(0, slash);
  core::check_name("service", service);
  if (slash != std::string::npos) {
    core::check_name("subscription", name.substr(slash + 1));
    return {{.service = service, .name = name.substr(slash + 1)}};
  }
  std::vector<SubscriptionId> subscriptions;
  for (const responses::SubscriptionOverview& status : overview.subscriptions) {
    if (status.subscription.service == service) subscriptions.push_back(status.subscription);
  }
  if (subscriptions.empty()) throw Error(std::format("ops knows no service {}: `layby status` lists them", service));
  return subscriptions;
}

void act_on_subscriptions(const OpsOptions& options, const ActionOptions& action,
                          const std::vector<std::string>& names) {
  const json::object request = make_action_request(action);
  OpsClient client{options};
  const auto overview = client.get<responses::Overview>({"status"});
  std::vector<ActionTarget> targets;
  std::set<std::string> subscription_names;
  for (const std::string& name : names) {
    for (const SubscriptionId& subscription : resolve_subscriptions(name, overview)) {
      targets.push_back({.subscription = subscription});
      subscription_names.insert(subscription.text());
    }
  }
  if (action.dry_run) {
    for (const ActionTarget& target : targets) {
      const json::object line{{"service", target.subscription.service}, {"subscription", target.subscription.name}};
      options.json ? print_json_line(line) : print_line(target.subscription.text());
    }
    return;
  }
  if (action.kind == Action::Kind::accept_gap && !action.yes) {
    prompt_for_confirmation(
        std::format("make {} go on without the source records that were deleted unread or cannot be parsed",
                    format_count(targets.size(), "subscription", "subscriptions")));
  }
  warn_if_unattended(overview, subscription_names);
  require_all_done(count_done(send_actions(client, options, request, targets)), targets.size());
}

}  // namespace layby::cli
