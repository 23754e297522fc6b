#include "simulation/cluster.hpp"

#include <algorithm>
#include <format>
#include <unordered_map>

#include "broker/partitioner.hpp"
#include "broker/validation.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;
using State = Transaction::State;

void write_marker(Transaction& transaction, const std::shared_ptr<Log>& log) {
  if (std::erase_if(log->open_transactions, [&](const auto& element) { return element.first == &transaction; }) == 0)
    return;
  ++log->bounds.end;
  log->changed();
}

void write_markers(Transaction& transaction) {
  for (const auto& log : std::exchange(transaction.logs, {})) write_marker(transaction, log);
}

}  // namespace

Offset Log::end(broker::Isolation isolation) const {
  return isolation == broker::Isolation::committed && !open_transactions.empty() ? open_transactions.front().second
                                                                                 : bounds.end;
}

void Log::changed() const {
  for (const Follower* follower : followers) follower->on_change();
}

bool Cluster::create_topic(const broker::TopicSpec& spec) {
  const auto [position, inserted] = topics_.try_emplace(spec.name);
  if (!inserted) return false;
  Topic& topic = position->second;
  topic.info = {std::format("topic-{:016x}", scheduler.random().bits()), spec.partition_count};
  topic.settings = {spec.compacted, spec.retention ? *spec.retention != broker::unlimited_retention : !spec.compacted,
                    1 << 20};
  std::generate_n(std::back_inserter(topic.logs), spec.partition_count, [] { return std::make_shared<Log>(); });
  return true;
}

void Cluster::add_partitions(const std::string& name, int count) {
  Topic& topic = topics_.at(name);
  topic.info.partition_count += count;
  std::generate_n(std::back_inserter(topic.logs), count, [] { return std::make_shared<Log>(); });
}

void Cluster::delete_topic(const std::string& name) {
  const auto removed = topics_.extract(name);
  if (!removed) return;
  for (const auto& log : removed.mapped().logs) {
    log->deleted = true;
    log->changed();
  }
}

const Cluster::Topic* Cluster::find_topic(const std::string& name) const {
  const auto iterator = topics_.find(name);
  return iterator == topics_.end() ? nullptr : &iterator->second;
}

const Cluster::Topic& Cluster::topic(const std::string& name) const {
  const Topic* iterator = find_topic(name);
  if (iterator == nullptr) throw RefusedError(std::format("the topic {} does not exist", name));
  return *iterator;
}

const std::shared_ptr<Log>& Cluster::log(const broker::TopicPartition& partition) const {
  const Topic& iterator = topic(partition.topic);
  if (partition.partition < 0 || partition.partition >= iterator.info.partition_count) {
    throw RefusedError(std::format("the topic {} has no partition {}", partition.topic, partition.partition));
  }
  return iterator.logs[partition.partition];
}

void Cluster::validate_record(Record& record) const {
  broker::check_record(record);
  const Topic& iterator = topic(record.topic);
  broker::check_record_for_topic(record, iterator.settings);
  if (std::ranges::count(record.headers, invalid_record_header, &Header::name) > 0) {
    journal.count("broker: records refused");
    throw RefusedError(std::format("a record for the topic {} failed the broker's validation", record.topic));
  }
  const int partitions = iterator.info.partition_count;
  if (!record.partition) {
    record.partition =
        record.key ? broker::get_key_partition(*record.key, partitions) : scheduler.random().between(0, partitions - 1);
  }
  if (*record.partition >= partitions) std::ignore = log({record.topic, *record.partition});
}

Offset Cluster::append(const Record& record, const std::shared_ptr<Transaction>& transaction) {
  const auto& target = topic(record.topic).logs.at(*record.partition);
  const auto stored = std::make_shared<StoredRecord>(StoredRecord{record, {}, transaction});
  stored->record.offset = target->bounds.end++;
  for (const Header& header : stored->record.headers) stored->headers.push_back({header.name, header.value});
  if (transaction && std::ranges::count(transaction->logs, target) == 0) {
    transaction->logs.push_back(target);
    target->open_transactions.emplace_back(transaction.get(), stored->record.offset);
  }
  target->records.push_back(stored);
  target->all_records.push_back(stored);
  target->changed();
  return stored->record.offset;
}

void Cluster::trim(const broker::TopicPartition& partition, Offset offset) const {
  Log& target = *log(partition);
  if (topic(partition.topic).settings.compacted) throw RefusedError("a compacted topic cannot be trimmed");
  if (offset < 0 || offset > target.bounds.end) throw broker::OutOfRangeError("the partition has no such offset");
  target.bounds.start = std::max(target.bounds.start, offset);
  std::erase_if(target.records, [&](const auto& stored) { return stored->record.offset < offset; });
}

void Cluster::compact() {
  for (const auto& [name, topic] : topics_) {
    if (!topic.settings.compacted) continue;
    for (const auto& log : topic.logs) compact(*log);
  }
}

void Cluster::compact(Log& log) {
  if (log.records.empty()) return;
  const Offset below = log.end(broker::Isolation::committed) - scheduler.random().pick({0, 0, 3, 10});
  std::unordered_map<std::string_view, Offset> latest;
  for (const auto& stored : log.records) {
    if (stored->record.offset < below && !stored->aborted()) latest[*stored->record.key] = stored->record.offset;
  }
  // Tombstones outlast any reader's pause.
  Offset read_by_all = below;
  for (const Log::Follower* follower : log.followers) {
    if (follower->process->alive) read_by_all = std::min(read_by_all, follower->next);
  }
  const bool drops_tombstones = scheduler.random().one_in(2);
  const std::size_t removed = std::erase_if(log.records, [&](const auto& stored) {
    const Record& record = stored->record;
    if (record.offset >= below) return false;
    return stored->aborted() || latest[*record.key] != record.offset ||
           (drops_tombstones && !record.value && record.offset < read_by_all);
  });
  journal.count("broker: records compacted away", removed);
}

void Cluster::end_epoch(Role& role) {
  ++role.epoch.producer_epoch;
  role.epoch.in_use = false;
  const auto transaction = std::exchange(role.transaction, nullptr);
  if (!transaction) return;
  if (transaction->state == State::open) {
    transaction->state = State::aborted;
    journal.count("broker: transactions aborted");
  }
  write_markers(*transaction);
}

broker::Epoch Cluster::acquire_epoch(const std::string& role) {
  Role& known = roles_.try_emplace(role, Role{{std::ssize(roles_), -1}}).first->second;
  end_epoch(known);
  journal.trace("mints epoch {} of {}", known.epoch.producer_epoch, role);
  return known.epoch;
}

std::optional<broker::Epoch> Cluster::current_epoch(const std::string& role) const {
  const auto iterator = roles_.find(role);
  return iterator == roles_.end() ? std::nullopt : std::optional{iterator->second.epoch};
}

void Cluster::check_epoch(const std::string& role, broker::Epoch epoch) const {
  if (!fences || roles_.at(role).epoch == epoch) return;
  journal.count("broker: writes fenced");
  throw FencedError(std::format("epoch {} of {} is over", epoch.producer_epoch, role));
}

std::shared_ptr<Transaction> Cluster::begin(const std::string& role, broker::Epoch epoch, Nanos timeout) {
  check_epoch(role, epoch);
  Role& known = roles_.at(role);
  if (known.transaction && known.transaction->state == State::open) end_epoch(known);
  if (known.transaction) write_markers(*known.transaction);
  known.epoch.in_use = true;
  known.transaction = std::make_shared<Transaction>();
  scheduler.schedule_after(timeout, [this, &known, transaction = known.transaction] {
    if (transaction->state != State::open) return;
    journal.count("broker: transactions timed out");
    journal.trace("aborts a transaction that has timed out");
    end_epoch(known);
  });
  return known.transaction;
}

bool Cluster::commit(const std::shared_ptr<Transaction>& transaction) {
  if (transaction->state != State::open) return false;
  transaction->state = State::committed;
  for (const auto& log : transaction->logs) {
    scheduler.schedule_after(scheduler.random().between(0ms, 5ms),
                             [transaction, log] { write_marker(*transaction, log); });
  }
  return true;
}

}  // namespace layby::simulation
