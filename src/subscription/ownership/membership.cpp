#include "subscription/ownership/membership.hpp"

#include <algorithm>
#include <utility>

namespace layby::subscription {

using namespace std::chrono_literals;

// A node expires before its leases do, so that their next owners are already campaigning then.
Membership::Membership(const SubscriptionContext& context, broker::Reader& reader, std::deque<ShardOwner>& shards,
                       const ReadinessProbe& readiness, const LocalFailureTracker& failures,
                       core::AutoResetEvent& wakeup)
    : context_(context),
      shards_(shards),
      readiness_(readiness),
      failures_(failures),
      wakeup_(wakeup),
      heartbeat_interval_(context.node.options.lease / 6),
      liveness_(heartbeat_interval_ * 4),
      heartbeats_(reader, {context.topics.nodes(), 0},
                  context.node.backend.get_bounds({context.topics.nodes(), 0}, broker::Isolation::uncommitted).end,
                  [this] { wakeup_.notify(); }) {
  sender_thread_ = std::jthread{[this](const std::stop_token& stop) {
    context_.run_with_retry("send its heartbeat", stop, [&] {
      send_heartbeat(make_heartbeat());
      sender_wakeup_.wait_for(heartbeat_interval_, stop);
    });
  }};
  follower_thread_ = std::jthread{[this](const std::stop_token& stop) {
    context_.run_with_retry("read the other nodes' heartbeats", stop, [&] { follow_heartbeats(stop); });
  }};
}

Membership::~Membership() {
  sender_thread_ = {};
  try {
    if (last_send_succeeded_) send_heartbeat(std::nullopt);
  } catch (const Error& error) {
    context_.node.log.debug("{}: cannot send a tombstone heartbeat, so the other nodes wait for its expiry: {}",
                            context_.id.text(), error.what());
  }
}

void Membership::leave() {
  leaving_ = true;
  sender_wakeup_.notify();
  wakeup_.notify();
}

Heartbeat Membership::make_heartbeat() const {
  const bool can_work = readiness_.is_ready() && !leaving_;
  const bool has_failure = failures_.get_failure().has_value();
  Heartbeat heartbeat{
      .ready = can_work && !has_failure, .degraded = can_work && has_failure, .topics = context_.options.topics};
  std::ranges::sort(heartbeat.topics);
  return heartbeat;
}

void Membership::send_heartbeat(const std::optional<Heartbeat>& heartbeat) {
  Record record{.topic = context_.topics.nodes(), .key = context_.node.name, .partition = 0};
  if (heartbeat) write_heartbeat(*heartbeat, record);
  last_send_succeeded_ = false;
  context_.node.backend.append({&record, 1});
  last_send_succeeded_ = true;
  last_heartbeat_at_ = context_.node.clock.now();
}

bool Membership::is_broker_reachable() const {
  return context_.node.clock.now() - last_heartbeat_at_.load() <= context_.node.options.lease;
}

std::optional<std::string> Membership::get_unready_reason() const {
  if (!is_broker_reachable()) return "the broker has taken no heartbeat within the lease";
  if (!readiness_.is_ready()) return "the handler is not ready";
  return failures_.get_failure();
}

NodesByTopics Membership::get_nodes_by_topics() {
  const core::Lock lock{mutex_};
  return liveness_.get_nodes_by_topics(context_.node.clock.now());
}

std::vector<Partition> Membership::find_unassignable_shards() {
  std::vector<Partition> unassignable;
  if (!readiness_.is_failing()) return unassignable;
  for (Partition id = 0; id < context_.manifest.shard_count; ++id) {
    const Campaign& campaign = shards_[id].get_campaign();
    if (campaign.caught_up() && !campaign.holder()) unassignable.push_back(id);
  }
  const core::Lock lock{mutex_};
  if (!liveness_.get_ready_nodes(context_.node.clock.now()).empty()) unassignable.clear();
  return unassignable;
}

void Membership::follow_heartbeats(const std::stop_token& stop) {
  const broker::TopicPartition partition{context_.topics.nodes(), 0};
  try {
    while (!stop.stop_requested()) {
      heartbeats_.drain_records([this](const RecordView& record) { apply_heartbeat(record); });
      rebalance_shards();
      wakeup_.wait_for(heartbeat_interval_ / 2, stop);
    }
  } catch (const broker::OutOfRangeError&) {
    heartbeats_.seek(context_.node.backend.get_bounds(partition, broker::Isolation::uncommitted).end);
  }
}

void Membership::apply_heartbeat(const RecordView& record) {
  const std::string node{record.key.value_or("")};
  if (node == context_.node.name) return;
  Heartbeat heartbeat;
  try {
    heartbeat = parse_heartbeat(record);
  } catch (const FormatError& error) {
    return context_.node.log.warning("{}: ignores the node '{}': {}", context_.id.text(), node, error.what());
  }
  const core::Lock lock{mutex_};
  // A new node needs every heartbeat to compute the same assignment.
  if (liveness_.record_heartbeat(node, std::move(heartbeat), context_.node.clock.now())) sender_wakeup_.notify();
}

void Membership::rebalance_shards() {
  const Heartbeat heartbeat = make_heartbeat();
  if (std::exchange(own_heartbeat_, heartbeat) != heartbeat) sender_wakeup_.notify();
  Owners owners;
  for (const ShardOwner& shard : shards_) {
    if (!shard.get_campaign().caught_up()) return;
    const auto holder = shard.get_campaign().holder();
    owners.push_back(holder ? std::optional{holder->str()} : std::nullopt);
  }
  const core::Lock lock{mutex_};
  const Time now = context_.node.clock.now();
  liveness_.record_heartbeat(context_.node.name, heartbeat, now);
  liveness_.record_owners(owners, now);
  const Owners targets = assign_shards(liveness_.get_ready_nodes(now), owners, context_.id.text());
  for (std::size_t shard = 0; shard < targets.size(); ++shard) {
    shards_[shard].set_assigned(targets[shard] == context_.node.name && !leaving_);
  }
}

bool Membership::is_held_elsewhere(Partition shard) {
  const auto holder = shards_[shard].get_campaign().holder();
  const core::Lock lock{mutex_};
  return holder && holder->str() != context_.node.name &&
         liveness_.has_recent_heartbeat(holder->str(), context_.node.clock.now());
}

}  // namespace layby::subscription
