#include "subscription/node/retirement_detector.hpp"

namespace layby::subscription {

std::optional<ledger::Retirement> RetirementDetector::poll_retirement(const std::stop_token& stop) {
  const auto record_state = [&](Partition id, const ledger::State& state) {
    if (!state.lifecycle().is_retired()) return;
    retirement_ = state.lifecycle().retirement;
    retired_shards_.insert(id);
  };
  for (const Partition id : context_.dispatcher.get_shard_ids()) {
    context_.dispatcher.read_shard(id, [&](const Shard& shard) { record_state(id, shard.get_committed_state()); });
  }
  if (!retirement_) return std::nullopt;

  for (Partition id = 0; id < context_.manifest.shard_count; ++id) {
    if (retired_shards_.contains(id)) continue;
    if (context_.node.clock.now() < next_read_at_) return std::nullopt;
    try {
      if (const auto state = ledger::read_state(context_.node.backend, {context_.topics.ledger(), id}, stop)) {
        record_state(id, *state);
      }
    } catch (const BrokerError& error) {
      context_.node.log.debug("{}: cannot determine whether shard {} is retired: {}", context_.id.text(), id,
                              error.what());
    }
    if (retired_shards_.contains(id)) continue;
    next_read_at_ = context_.node.clock.now() + std::chrono::seconds{1};
    return std::nullopt;
  }
  return retirement_;
}

}  // namespace layby::subscription
