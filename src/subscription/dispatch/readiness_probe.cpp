#include "subscription/dispatch/readiness_probe.hpp"

#include <chrono>
#include <exception>
#include <string>

namespace layby::subscription {

using namespace std::chrono_literals;

ReadinessProbe::ReadinessProbe(const SubscriptionContext& context, core::AutoResetEvent& changed)
    : context_(context), changed_(changed), state_(context.options.ready ? State::unknown : State::ready) {
  if (!context.options.ready) return;
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    do {
      check_handler();
    } while (core::sleep_for(is_ready() ? 1000ms : 250ms, stop));
  }};
}

void ReadinessProbe::add_outage(ShardSummary& summary) const {
  if (!is_failing() || summary.outage) return;
  summary.outage = "its readiness check fails";
  // Empty rather than absent, so that ops shows the cause to viewers.
  summary.outage_detail = "";
}

void ReadinessProbe::check_handler() {
  State state = State::failing;
  std::string error_suffix;
  try {
    if (context_.options.ready()) state = State::ready;
  } catch (const std::exception& error) {
    error_suffix = std::string{" ("} + error.what() + ")";
  }
  const State previous_state = state_.exchange(state);
  if (state == previous_state) return;

  if (state == State::failing) {
    context_.node.log.warning("{}: the handler is not ready{}, so this node takes no shards until it is",
                              context_.id.text(), error_suffix);
  } else if (previous_state == State::failing) {
    context_.node.log.info("{}: the handler is ready", context_.id.text());
    for (const Partition id : context_.dispatcher.get_shard_ids()) {
      context_.dispatcher.update_shard(id, [](Shard& shard) { shard.probe_handler_now(); });
    }
  }
  changed_.notify();
  context_.node.publisher.notify_outbox_changed();
}

}  // namespace layby::subscription
