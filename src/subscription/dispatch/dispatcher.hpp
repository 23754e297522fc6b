#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "layby/metrics.hpp"
#include "subscription/dispatch/call_counters.hpp"
#include "subscription/dispatch/call_limiter.hpp"
#include "subscription/dispatch/delivery_queue.hpp"
#include "subscription/dispatch/handler_invoker.hpp"
#include "subscription/dispatch/handler_workload.hpp"
#include "subscription/dispatch/shard_handle.hpp"
#include "subscription/dispatch/shard_registry.hpp"
#include "subscription/dispatch/worker_pool.hpp"
#include "subscription/outputs/output_validator.hpp"

namespace layby::subscription {

/// Calls a subscription's handler for the shards that this node owns. It owns and connects the parts below, and must be
/// owned by a shared_ptr. Thread-safe, with no lock of its own: each shard has one, in its ShardExecutor.
class Dispatcher final : public std::enable_shared_from_this<Dispatcher> {
 public:
  Dispatcher(std::shared_ptr<broker::Backend> backend, AnyHandler handler, const Subscription& options,
             const Clock& clock);

  void start();
  /// Waits for blocking calls, and destroys the handler. Every shard must be detached. Later completions do nothing.
  void shut_down();

  /// Starts calling the shard's records, until the result's `detach`.
  ShardHandle attach(Partition id, std::unique_ptr<Shard> shard, ConfirmingReader& reader, ShardSignals signals);
  /// The attached shards, each in its current term.
  [[nodiscard]] std::vector<ShardHandle> get_shards() const { return registry_.get_shards(); }
  [[nodiscard]] std::optional<ShardHandle> find_shard(Partition id) const { return registry_.find_shard(id); }

  /// As those of ShardHandle, for whichever term of the shard is attached.
  bool read_shard(Partition id, const std::function<void(const Shard&)>& visit);
  bool update_shard(Partition id, const std::function<void(Shard&)>& mutate);
  [[nodiscard]] std::vector<Partition> get_shard_ids() const;

  [[nodiscard]] SubscriptionCounters get_totals() const { return counters_.get_totals(); }
  /// Lets a shard's owner add to the totals.
  void update_totals(const std::function<void(SubscriptionCounters&)>& add) { counters_.update_totals(add); }
  [[nodiscard]] int get_open_call_count() const { return limiter_.get_open_call_count(); }
  /// For each shard's ShardSetup.
  [[nodiscard]] const std::shared_ptr<HandlerHistory>& get_handler_history() const { return handler_history_; }
  /// The problem, if intake has been paused for at least `min_duration` because the handler rejects every record.
  [[nodiscard]] std::optional<std::string> find_reject_pause(Duration min_duration) const;
  [[nodiscard]] OutputValidator& get_output_validator() { return output_validator_; }

 private:
  const Clock& clock_;
  OutputValidator output_validator_;
  std::shared_ptr<HandlerHistory> handler_history_ = std::make_shared<HandlerHistory>();
  CallCounters counters_;
  CallLimiter limiter_;
  ShardRegistry registry_;
  DeliveryQueue queue_{registry_, limiter_, counters_, *handler_history_};
  WorkerPool pool_{clock_};
  HandlerInvoker invoker_;
  HandlerWorkload workload_;
};

}  // namespace layby::subscription
