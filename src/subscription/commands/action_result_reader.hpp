#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "broker/partition_follower.hpp"
#include "core/mutex.hpp"
#include "layby/ledger.hpp"

namespace layby::subscription {

/// Reads actions' answers from ledgers. Each partition is read once for all waiters, and only while it has one. It has
/// no thread: the waiting threads do the reading. Thread-safe; `mutex_` is taken before `version_mutex_`.
class ActionResultReader {
 public:
  explicit ActionResultReader(broker::Backend& backend) : backend_(backend) {}

  /// One thread's registration for the answers to one action.
  class Waiter {
   public:
    Waiter(ActionResultReader& reader, std::string ledger_topic, std::string action_id)
        : reader_(reader), id_(reader.add_waiter(std::move(ledger_topic), std::move(action_id))) {}
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() { reader_.remove_waiter(id_); }

    /// Expects the first answer of `shard` from the offset `from` on, by default from about the end. Returns that
    /// offset.
    Offset expect_answer(Partition shard, std::optional<Offset> from = std::nullopt) {
      return reader_.expect_answer(id_, shard, from);
    }
    /// Returns the answers that have arrived since the last call, by shard. Empty only after `timeout`.
    std::map<Partition, Answer> take_answers(Duration timeout) { return reader_.take_answers(id_, timeout); }

   private:
    ActionResultReader& reader_;
    std::uint64_t id_;
  };

 private:
  using WaiterId = std::uint64_t;

  struct WaiterState {
    std::string ledger_topic;
    std::string action_id;
    /// For each shard that has not answered, the lowest offset that counts.
    std::map<Partition, Offset> expected_from{};
    std::map<Partition, Answer> answers{};
  };
  struct FollowedPartition {
    std::unique_ptr<broker::PartitionFollower> follower;
    std::set<WaiterId> waiters;
  };

  WaiterId add_waiter(std::string ledger_topic, std::string action_id);
  void remove_waiter(WaiterId id);
  Offset expect_answer(WaiterId id, Partition shard, std::optional<Offset> from);
  std::map<Partition, Answer> take_answers(WaiterId id, Duration timeout);
  std::map<Partition, Answer> poll_answers(WaiterId id);
  void read_partition(const broker::TopicPartition& partition) LAYBY_REQUIRES(mutex_);
  /// Makes every waiting thread poll again.
  void notify_waiters();

  broker::Backend& backend_;

  /// Separate from `mutex_`, which is held around calls to the broker.
  core::Mutex version_mutex_;
  std::condition_variable version_changed_;
  std::uint64_t version_ LAYBY_GUARDED_BY(version_mutex_) = 0;

  core::Mutex mutex_;
  WaiterId next_waiter_id_ LAYBY_GUARDED_BY(mutex_) = 0;
  std::map<WaiterId, WaiterState> waiters_ LAYBY_GUARDED_BY(mutex_);
  /// Created for the first waiter.
  std::unique_ptr<broker::Reader> reader_ LAYBY_GUARDED_BY(mutex_);
  std::map<broker::TopicPartition, FollowedPartition> partitions_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
