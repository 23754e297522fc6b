#include "subscription/node/node_runtime.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "core/ids.hpp"
#include "subscription/node/node_session.hpp"
#include "subscription/node/setup.hpp"

namespace layby::subscription {

using namespace std::chrono_literals;

NodeRuntime::NodeRuntime(Broker broker, std::string service, NodeOptions options, const Limits& limits)
    : broker_(std::move(broker)),
      service_(std::move(service)),
      options_(std::move(options)),
      limits_(limits),
      clock_(options_.clock ? *options_.clock : throw ConfigError("the node's clock is null")),
      ledger_(*broker_.backend(), subscriptions_, options_.lease),
      published_ledger_(*broker_.backend(), subscriptions_, options_.lease),
      publisher_(published_ledger_, ops_link(broker_, options_.context),
                 {.interval = options_.scan_interval, .log = options_.log}) {
  core::check_name("service", service_);
  if (options_.drain_timeout < 0ms)
    throw ConfigError(std::format("drain_timeout={} is negative", options_.drain_timeout));
}

NodeRuntime::~NodeRuntime() {
  for (NodeSubscription& subscription : subscriptions_) subscription.get_dispatcher().shut_down();
}

void NodeRuntime::subscribe(Subscription options, AnyHandler handler) {
  validate_subscription(options);
  const SubscriptionId id{service_, options.name};
  if (has_run_) throw ConfigError("subscribe must be called before run");
  if (!std::visit([](const auto& function) { return static_cast<bool>(function); }, handler)) {
    throw ConfigError(std::format("the subscription {} has no handler", id.text()));
  }
  if (std::ranges::contains(subscriptions_, id, &NodeSubscription::get_id)) {
    throw ConfigError(std::format("{} is subscribed already: give each subscription its own name", id.text()));
  }
  auto dispatcher = std::make_shared<Dispatcher>(broker_.backend(), std::move(handler), options, clock_);
  subscriptions_.emplace_back(id, std::move(options), std::move(dispatcher));
}

Counts NodeRuntime::run(const std::stop_token& stop, bool until_idle) {
  if (subscriptions_.empty()) throw ConfigError("the node has no subscription to run");
  if (has_run_.exchange(true)) throw ConfigError("run may be called only once for each node");
  const std::stop_callback forward{stop, [this] { stopping_.request_stop(); }};
  run_session(until_idle);
  if (failure_) std::rethrow_exception(failure_);
  for (const NodeSubscription& subscription : subscriptions_) {
    if (until_idle && subscription.is_retired())
      throw Error(std::format("{} is retired, and reads no more", subscription.get_id().text()));
  }
  return get_counts();
}

Counts NodeRuntime::get_counts() {
  Counts counts;
  for (const NodeSubscription& subscription : subscriptions_) subscription.add_counts(counts);
  return counts;
}

std::vector<SubscriptionMetrics> NodeRuntime::get_metrics() {
  std::vector<SubscriptionMetrics> metrics;
  metrics.reserve(subscriptions_.size());
  for (NodeSubscription& subscription : subscriptions_)
    metrics.push_back(subscription.get_metrics(stopping_.stop_requested()));
  return metrics;
}

void NodeRuntime::run_session(bool until_idle) {
  const NodeContext node{.backend = *broker_.backend(),
                         .options = options_,
                         .limits = limits_,
                         .name = core::generate_process_name(),
                         .clock = clock_,
                         .log = core::Logger{options_.log},
                         .publisher = publisher_,
                         .suspect_turn = suspect_turn_,
                         .stop_with_error = [this](const std::exception_ptr& failure) { fail(failure); }};
  NodeSession{broker_, node, subscriptions_}.run(until_idle, stopping_.get_token());
}

void NodeRuntime::fail(const std::exception_ptr& failure) {
  std::call_once(failed_, [&] { failure_ = failure; });
  stopping_.request_stop();
}

}  // namespace layby::subscription
