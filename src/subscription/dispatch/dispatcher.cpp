#include "subscription/dispatch/dispatcher.hpp"

#include <ranges>
#include <utility>

namespace layby::subscription {

Dispatcher::Dispatcher(std::shared_ptr<broker::Backend> backend, AnyHandler handler, const Subscription& options,
                       const Clock& clock)
    : clock_(clock),
      output_validator_(std::move(backend)),
      limiter_(options.concurrency, clock),
      invoker_(std::move(handler), queue_, output_validator_, counters_, pool_),
      workload_(queue_, invoker_, pool_, options.concurrency) {}

void Dispatcher::start() {
  invoker_.set_owner(weak_from_this());
  pool_.start(workload_);
}

void Dispatcher::shut_down() {
  pool_.stop();
  output_validator_.stop();
  const auto executors = registry_.get_executors();
  for (const auto& executor : *executors) executor->release_shard();
  invoker_.release_handler();
}

ShardHandle Dispatcher::attach(Partition id, std::unique_ptr<Shard> shard, ConfirmingReader& reader,
                               ShardSignals signals) {
  limiter_.add_shard(id, *shard->get_committed_state().checkpoint());
  ShardHandle handle = registry_.add_executor(std::make_shared<ShardExecutor>(
      id, std::move(shard), reader, std::move(signals), ShardExecutor::Services{clock_, limiter_, counters_, pool_}));
  pool_.notify_work();
  return handle;
}

bool Dispatcher::read_shard(Partition id, const std::function<void(const Shard&)>& visit) {
  const auto shard = find_shard(id);
  return shard && shard->read(visit);
}

bool Dispatcher::update_shard(Partition id, const std::function<void(Shard&)>& mutate) {
  const auto shard = find_shard(id);
  return shard && shard->update(mutate);
}

std::vector<Partition> Dispatcher::get_shard_ids() const {
  return get_shards() | std::views::transform(&ShardHandle::get_id) | std::ranges::to<std::vector>();
}

std::optional<std::string> Dispatcher::find_reject_pause(Duration min_duration) const {
  const auto pause = handler_history_->find_reject_pause();
  if (!pause || clock_.now() - pause->started_at < min_duration) return std::nullopt;
  return pause->problem;
}

}  // namespace layby::subscription
