#include "election/broker_transport.hpp"

#include <format>
#include <utility>

#include "broker/validation.hpp"
#include "core/time.hpp"
#include "election/errors.hpp"
#include "election/run_unlocked.hpp"

namespace layby {

std::shared_ptr<CoordinationTransport> coordination_transport(Broker broker) {
  return std::make_shared<election::BrokerTransport>(std::move(broker));
}

namespace election {

using namespace std::chrono_literals;

broker::Backend& BrokerTransport::get_backend() {
  if (closed_) throw make_transport_closed_error();
  return *broker_.backend();
}

void BrokerTransport::notify_waiters() {
  const core::Lock lock{notification_mutex_};
  ++notification_count_;
  notified_.notify_all();
}

std::uint64_t BrokerTransport::get_notification_count() {
  const core::Lock lock{notification_mutex_};
  return notification_count_;
}

std::shared_ptr<CoordinationCache> BrokerTransport::get_cache(bool create) {
  broker::Backend& backend = get_backend();
  if (cache_ && topic_check_requested_.exchange(false) && cache_->has_topic_changed()) cache_.reset();
  if (!cache_) {
    const auto info = create ? ensure_topic(backend) : backend.find_topic(topic());
    if (info) cache_ = std::make_shared<CoordinationCache>(backend, *info, [this] { notify_waiters(); });
  }
  return cache_;
}

bool BrokerTransport::poll_until(core::Lock& lock, CoordinationCache& cache, const Condition& condition,
                                 Duration timeout, const std::stop_token& stop) {
  const core::SteadyClock clock;
  const Time deadline = clock.now() + timeout;
  while (true) {
    if (closed_) throw make_transport_closed_error();
    const std::uint64_t previous_count = get_notification_count();

    const bool advanced = cache.poll();
    // Another thread may be waiting for the records that this one applied.
    if (advanced) notify_waiters();
    if (condition(cache)) return true;
    if (stop.stop_requested() || clock.now() >= deadline) return false;

    run_unlocked(lock, [&] {
      core::Lock notification_lock{notification_mutex_};
      notified_.wait_for(notification_lock, stop, deadline - clock.now(),
                         [&]() LAYBY_REQUIRES(notification_mutex_) { return notification_count_ != previous_count; });
    });
  }
}

void BrokerTransport::catch_up(core::Lock& lock, CoordinationCache& cache, Partition partition,
                               const std::stop_token& stop) {
  try {
    for (const Offset end = cache.add_partitions({&partition, 1}).at(partition).end;
         cache.get_position(partition) < end;) {
      const Offset from = cache.get_position(partition);
      const auto advanced = [&](const CoordinationCache& polled) { return polled.get_position(partition) > from; };
      if (!poll_until(lock, cache, advanced, 30s, stop)) {
        throw BrokerError(std::format("reading {} [{}] from {} stalled at offset {} of {}", topic(), partition,
                                      broker_.backend()->get_address(), from, end));
      }
    }
  } catch (const RefusedError&) {
    // The topic may have been recreated, so the next call builds a new cache.
    cache_.reset();
    throw;
  }
}

std::vector<Role> BrokerTransport::list_roles() {
  core::Lock lock{cache_mutex_};
  const auto cache = get_cache(false);
  if (!cache) return {};
  // All partitions are opened first, so that they share their fetches.
  cache->add_partitions(broker::make_partition_numbers(cache->partition_count()));
  for (Partition partition = 0; partition < cache->partition_count(); ++partition)
    catch_up(lock, *cache, partition, {});
  return cache->list_roles();
}

Partition BrokerTransport::get_partition(const Role& role) {
  broker::check_role(broker_.names(), role.str());
  const core::Lock lock{cache_mutex_};
  return get_cache(true)->get_partition(role);
}

CoordinationTransport::ReadResult BrokerTransport::read(const Role& role, const std::stop_token& stop) {
  core::Lock lock{cache_mutex_};
  const auto cache = get_cache(false);
  if (!cache) return {};
  const Partition partition = cache->get_partition(role);
  catch_up(lock, *cache, partition, stop);
  return {cache->get_records(role), cache->get_position(partition)};
}

void BrokerTransport::wait(const Role& role, Offset end, Duration timeout, const std::stop_token& stop) {
  core::Lock lock{cache_mutex_};
  const auto has_new_record = [&](const CoordinationCache& polled) { return polled.find_last_offset(role) >= end; };
  poll_until(lock, *get_cache(true), has_new_record, timeout, stop);
}

void BrokerTransport::append(const Record& record) { get_backend().append({&record, 1}); }

FencingToken BrokerTransport::acquire_epoch(const Role& role, Duration transaction_timeout,
                                            const std::stop_token& stop) {
  auto fenced_writer =
      get_backend().acquire_epoch(role.str(), {.transaction_timeout = transaction_timeout, .stop = stop});
  const FencingToken token{fenced_writer->get_epoch().producer_id, fenced_writer->get_epoch().producer_epoch};
  const auto writer = std::make_shared<Writer>();
  writer->fenced_writer = std::move(fenced_writer);
  const core::Lock lock{writers_mutex_};
  if (closed_) throw make_transport_closed_error();
  writers_[{role, token}] = writer;
  return token;
}

std::vector<Offset> BrokerTransport::commit(const Role& role, FencingToken token, std::span<const Record> records) {
  core::Lock lock{writers_mutex_};
  if (closed_) throw make_transport_closed_error();
  const auto entry = writers_.find({role, token});
  if (entry == writers_.end()) throw make_leadership_ended_error(role);
  const auto writer = entry->second;
  lock.unlock();

  const core::Lock writer_lock{writer->mutex};
  try {
    return writer->fenced_writer->commit(records);
  } catch (const FencedError&) {
    topic_check_requested_ = true;
    throw;
  }
}

void BrokerTransport::release(const Role& role, FencingToken token) noexcept {
  core::Lock lock{writers_mutex_};
  const auto released = writers_.extract({role, token});
  lock.unlock();
}

std::optional<RoleEpoch> BrokerTransport::describe(const Role& role) {
  const auto epoch = get_backend().find_current_epoch(role.str());
  if (!epoch) return std::nullopt;
  return RoleEpoch{{epoch->producer_id, epoch->producer_epoch}, epoch->in_use};
}

void BrokerTransport::close() {
  closed_ = true;
  notify_waiters();
  const core::Lock cache_lock{cache_mutex_};
  const core::Lock writers_lock{writers_mutex_};
  cache_.reset();
  writers_.clear();
}

}  // namespace election
}  // namespace layby
