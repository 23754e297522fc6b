#include "subscription/commands/action_result_reader.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <variant>
#include <vector>

#include <boost/scope/scope_fail.hpp>

#include "ledger/messages.hpp"
#include "ledger/record_decoder.hpp"

namespace layby::subscription {
namespace {

std::optional<Answer> parse_answer(const RecordView& record) {
  const auto outbox_record = ledger::decode_record_as<ledger::OutboxRecord>(record);
  if (!outbox_record || !outbox_record->value) return std::nullopt;
  OpsMessage message = ledger::decode_message(*outbox_record->value);
  Answer* answer = std::get_if<Answer>(&message.body);
  return answer != nullptr ? std::optional{std::move(*answer)} : std::nullopt;
}

}  // namespace

ActionResultReader::WaiterId ActionResultReader::add_waiter(std::string ledger_topic, std::string action_id) {
  const core::Lock lock{mutex_};
  waiters_[next_waiter_id_] = {std::move(ledger_topic), std::move(action_id)};
  return next_waiter_id_++;
}

void ActionResultReader::remove_waiter(WaiterId id) {
  const core::Lock lock{mutex_};
  waiters_.erase(id);
  for (auto& [partition, followed] : partitions_) followed.waiters.erase(id);
  std::erase_if(partitions_, [](const auto& partition) { return partition.second.waiters.empty(); });
}

Offset ActionResultReader::expect_answer(WaiterId id, Partition shard, std::optional<Offset> from) {
  core::Lock lock{mutex_};
  WaiterState& waiter = waiters_.at(id);
  const broker::TopicPartition partition{waiter.ledger_topic, shard};
  lock.unlock();
  const Offset start = from ? *from : backend_.get_bounds(partition, broker::Isolation::committed).end;
  lock.lock();

  if (!reader_) reader_ = backend_.create_reader({.poll_timeout = Duration{10}});
  auto& [follower, waiters] = partitions_[partition];
  if (!follower) {
    follower = std::make_unique<broker::PartitionFollower>(*reader_, partition, start, [this] { notify_waiters(); });
  }
  if (from && *from < follower->get_position()) {
    follower->seek(*from);
    notify_waiters();
  }
  waiters.insert(id);
  return waiter.expected_from[shard] = std::max(start, follower->get_position());
}

std::map<Partition, Answer> ActionResultReader::take_answers(WaiterId id, Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  core::Lock lock{version_mutex_};
  do {
    const std::uint64_t polled_version = version_;
    lock.unlock();
    if (auto answers = poll_answers(id); !answers.empty()) return answers;
    lock.lock();
    version_changed_.wait_until(lock, deadline,
                                [&]() LAYBY_REQUIRES(version_mutex_) { return version_ != polled_version; });
  } while (std::chrono::steady_clock::now() < deadline);
  return {};
}

std::map<Partition, Answer> ActionResultReader::poll_answers(WaiterId id) {
  const core::Lock lock{mutex_};
  WaiterState& waiter = waiters_.at(id);
  // A copy, since reading erases the shards that have answered.
  for (const Partition shard : std::ranges::to<std::vector>(waiter.expected_from | std::views::keys)) {
    read_partition({waiter.ledger_topic, shard});
  }
  return std::exchange(waiter.answers, {});
}

void ActionResultReader::read_partition(const broker::TopicPartition& partition) {
  FollowedPartition& followed = partitions_.at(partition);
  // Another waiting thread then repeats the batch.
  const boost::scope::scope_fail notify_on_error{[this] { notify_waiters(); }};
  const auto apply_record = [&](const RecordView& record) LAYBY_REQUIRES(mutex_) {
    const auto answer = parse_answer(record);
    if (!answer) return;
    for (const WaiterId id : followed.waiters) {
      WaiterState& waiter = waiters_.at(id);
      const auto from = waiter.expected_from.find(partition.partition);
      if (waiter.action_id != answer->action || from == waiter.expected_from.end() || record.offset < from->second)
        continue;
      waiter.expected_from.erase(from);
      waiter.answers.emplace(partition.partition, *answer);
    }
  };
  while (followed.follower->poll_records(apply_record)) notify_waiters();
}

void ActionResultReader::notify_waiters() {
  const core::Lock lock{version_mutex_};
  ++version_;
  version_changed_.notify_all();
}

}  // namespace layby::subscription
