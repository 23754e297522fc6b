#include "subscription/ownership/shard_loader.hpp"

#include <format>
#include <utility>

#include "core/ids.hpp"
#include "ledger/state.hpp"
#include "subscription/commands/command_barrier.hpp"
#include "subscription/node/setup.hpp"
#include "subscription/node/start_positions.hpp"
#include "subscription/shard/process_crash_detector.hpp"
#include "subscription/source/source_monitor.hpp"

namespace layby::subscription {

std::unique_ptr<Shard> load_shard(const SubscriptionContext& context, Partition shard_id, const Tenure& tenure,
                                  std::optional<Term> previous_term, GroupMirror& mirror, const std::stop_token& stop) {
  broker::Backend& backend = context.node.backend;
  const broker::TopicPartition partition{context.topics.ledger(), shard_id};
  const auto read_lock = context.node.ledger_read_limiter.acquire_lock(
      backend.get_bounds(partition, broker::Isolation::uncommitted), stop);
  auto state = ledger::read_state(backend, partition, stop);
  if (!state) return nullptr;
  if (state->manifest() != context.manifest || !state->checkpoint()) {
    throw IntegrityError(
        std::format("partition {} of {} has another manifest than at node start, or no checkpoint: records were "
                    "deleted from it, or the topic was recreated",
                    shard_id, context.topics.ledger()));
  }
  check_group(context.id, state->lifecycle().group, context.options.group);
  ledger::Checkpoint checkpoint = *state->checkpoint();
  if (checkpoint.stamp.term >= tenure.term()) {
    throw FencedError(
        std::format("checkpoint term {} is not below this node's term {}: another node has taken over, or the "
                    "coordination topic was recreated",
                    checkpoint.stamp.term.value, tenure.term().value));
  }
  if (checkpoint.stamp.term == previous_term) discount_local_restart(checkpoint);
  add_new_topics(backend, context.options, shard_id, context.get_shard_map(), checkpoint);

  auto shard = std::make_unique<Shard>(ShardSetup{.id = context.id,
                                                  .options = context.options,
                                                  .shard = shard_id,
                                                  .term = tenure.term(),
                                                  .leadership_lost = tenure.stop_token(),
                                                  .clock = &context.node.clock,
                                                  .suspect_lock = &context.node.suspect_turn,
                                                  .seed = core::generate_seed(),
                                                  .limits = context.node.limits,
                                                  .names = backend.get_names(),
                                                  .ops_context = context.node.options.context,
                                                  .handler_history = context.dispatcher.get_handler_history()},
                                       std::move(*state), checkpoint);
  for (const std::string& topic : context.options.topics) {
    shard->observe(fetch_topic_metadata(context, topic, shard_id));
  }
  shard->await_commands(find_command_barrier(context, shard_id, stop));
  mirror.update_unattached_shard(*shard);
  shard->get_partitions().set_limits(context.end_offsets);
  return shard;
}

}  // namespace layby::subscription
