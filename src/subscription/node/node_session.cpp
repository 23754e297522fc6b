#include "subscription/node/node_session.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <iterator>
#include <ranges>
#include <vector>

#include <boost/scope/scope_exit.hpp>

#include "core/time.hpp"
#include "subscription/node/access_requirements.hpp"
#include "subscription/node/descriptor_budget.hpp"
#include "subscription/node/setup.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

/// Each ShardOwner logs its takeovers and handovers, so the elector's lines about them are only for debugging.
LogSink demote_info_lines(LogSink sink) {
  if (!sink) return sink;
  return [sink = std::move(sink)](LogLevel level, std::string_view line) {
    sink(level == LogLevel::info ? LogLevel::debug : level, line);
  };
}

}  // namespace

NodeSession::NodeSession(const Broker& broker, const NodeContext& node, std::deque<NodeSubscription>& subscriptions)
    : node_(node),
      subscriptions_(subscriptions),
      elector_(broker, {.member = MemberId{node.name},
                        .lease = node.options.lease,
                        .log = demote_info_lines(node.options.log),
                        .on_holder_change =
                            [&subscriptions](const auto&...) {
                              for (NodeSubscription& subscription : subscriptions)
                                subscription.get_holder_wakeup().notify();
                            },
                        // The manifest fixes the coordination topic of a subscription's roles.
                        .check_transactional_id = false}) {}

void NodeSession::run(bool until_idle, const std::stop_token& stop) {
  std::vector<SubscriptionContext> contexts;
  contexts.reserve(subscriptions_.size());
  for (NodeSubscription& subscription : subscriptions_) contexts.push_back(make_context(subscription, until_idle));
  reserve_descriptors(node_.backend, contexts);

  const boost::scope::scope_exit stop_on_exit{[this] { stop_runners(); }};
  node_.publisher.start();
  for (auto [subscription, context] : std::views::zip(subscriptions_, contexts)) {
    subscription.get_dispatcher().start();
    subscription.attach_runner(active_.emplace_back(subscription, std::move(context), elector_).runner);
  }
  while (!active_.empty() && core::sleep_for(until_idle ? 10ms : 250ms, stop)) {
    for (auto active = active_.begin(); active != active_.end();) {
      active = stop_if_retired(*active, stop) ? active_.erase(active) : std::next(active);
    }
    if (node_.commit_pacer.poll_throttling(node_.log)) node_.publisher.notify_outbox_changed();
    if (!until_idle) continue;
    throw_if_rejecting_all();
    if (std::ranges::all_of(active_, &SubscriptionRunner::is_idle, &ActiveSubscription::runner)) break;
  }
}

SubscriptionContext NodeSession::make_context(NodeSubscription& subscription, bool until_idle) {
  broker::Backend& backend = node_.backend;
  const SubscriptionId& id = subscription.get_id();
  const Subscription& options = subscription.get_options();
  subscription.set_group(resolve_group(backend, id, options.group));
  broker::check_access(backend, get_node_requirements(backend.get_names(), id, options, node_.options.context));
  SubscriptionContext context{.node = node_,
                              .id = id,
                              .options = options,
                              .topics = ledger::Topics{backend.get_names(), id},
                              .manifest = open_subscription(backend, id, options),
                              .dispatcher = subscription.get_dispatcher()};
  if (!until_idle) return context;
  for (const std::string& topic : options.topics) {
    const int partition_count = backend.find_topic(topic).value_or(broker::TopicInfo{}).partition_count;
    for (const auto& [partition, bounds] : backend.get_partition_bounds(
             topic, broker::make_partition_numbers(partition_count), broker::Isolation::committed)) {
      context.end_offsets[{topic, partition}] = bounds.end;
    }
  }
  return context;
}

bool NodeSession::stop_if_retired(ActiveSubscription& active, const std::stop_token& stop) const {
  auto& [subscription, runner] = active;
  const auto retirement = runner.poll_retirement(stop);
  if (!retirement) return false;
  node_.log.warning(
      "{} is retired, so this node stops running it: {} retired it at {}{}. To read its topics again, "
      "subscribe under a new name, with the group {}",
      subscription.get_id().text(), retirement->by, core::format_time(retirement->at),
      retirement->note.empty() ? "" : " (" + retirement->note + ")", subscription.get_options().group);
  subscription.mark_retired();
  runner.request_stop();
  subscription.detach_runner(runner.join());
  return true;
}

void NodeSession::throw_if_rejecting_all() const {
  // Long enough for probes to find healthy records behind the rejected ones.
  constexpr Duration probing_time = 5s;
  for (const NodeSubscription& subscription : subscriptions_) {
    if (const auto problem = subscription.get_dispatcher().find_reject_pause(probing_time)) {
      throw Error(std::format("{}: {}", subscription.get_id().text(), *problem));
    }
  }
}

void NodeSession::stop_runners() {
  for (auto& [subscription, runner] : active_) runner.request_stop();
  bool has_final_summaries = false;
  for (auto& [subscription, runner] : active_) {
    subscription.detach_runner(runner.join());
    std::vector<ShardSummary> summaries = runner.make_final_summaries();
    has_final_summaries = has_final_summaries || !summaries.empty();
    subscription.set_final_summaries(std::move(summaries));
  }
  if (has_final_summaries) node_.publisher.flush();
  node_.publisher.stop();
}

}  // namespace layby::subscription
