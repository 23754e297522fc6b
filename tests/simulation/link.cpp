#include "simulation/link.hpp"

#include <algorithm>
#include <format>

#include "broker/validation.hpp"
#include "ledger/formats.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

constexpr Nanos request_timeout = 3s;

/// Scans and heartbeats are too frequent to trace.
bool is_traced(const Record& record) {
  return record.topic.ends_with(".commands") && record.key && !record.key->starts_with("entry/") &&
         !record.key->starts_with("summary/");
}

void trace_commit(const Journal& journal, const std::string& role, std::span<const Record> records) {
  std::string keys;
  for (const Record& record : records) {
    const std::string_view topic = record.topic;
    keys += std::format(" {}{}:{:.40}", record.value ? "" : "-", topic.substr(topic.rfind('.') + 1),
                        record.key.value_or(""));
  }
  if (records.size() > 1 || records[0].key == ledger::checkpoint_key) journal.trace("commits as {}:{}", role, keys);
}

}  // namespace

void Link::wait_for_transit(Nanos deadline) const {
  Scheduler& scheduler = cluster.scheduler;
  Random& dice = scheduler.random();
  scheduler.step();
  const bool slow = dice.one_in(message_fault_odds * 2);
  if (slow) cluster.journal.fault("slow message");
  Nanos arrival = scheduler.now() + dice.between(100us, slow ? dice.pick<Nanos>({100ms, 500ms, 2s}) : 2ms);
  do {
    scheduler.wait(nullptr, std::min(arrival, deadline));
    if (arrival > deadline) throw BrokerError("the broker did not answer in time");
    arrival = cut_until;
  } while (arrival > scheduler.now());
}

template <class Effect>
auto Link::request(std::string_view what, Nanos timeout, const Effect& effect) {
  Scheduler& scheduler = cluster.scheduler;
  Random& dice = scheduler.random();
  const Nanos deadline = scheduler.now() + timeout;
  wait_for_transit(deadline);
  if (dice.one_in(message_fault_odds)) {
    const auto apply_effect = [effect] {
      try {
        effect();
      } catch (const BrokerError&) {  // NOLINT(bugprone-empty-catch): nobody waits for the answer
      }
    };
    const int fault_kind = dice.between(0, 2);
    cluster.journal.fault(std::format("{} {}", std::array{"lost", "late", "unanswered"}.at(fault_kind), what));
    if (fault_kind == 1) scheduler.schedule_after(dice.between(0s, 2s), apply_effect);
    if (fault_kind == 2) effect();
    scheduler.sleep(dice.between(0ms, 200ms));
    throw BrokerError("the connection broke");
  }
  auto answer = effect();
  wait_for_transit(deadline);
  return answer;
}

template <class Read>
auto Link::query(const Read& read_state) {
  const Nanos deadline = cluster.scheduler.now() + request_timeout;
  wait_for_transit(deadline);
  if (cluster.scheduler.random().one_in(message_fault_odds * 4)) {
    cluster.journal.fault("lost read request");
    throw BrokerError("the connection broke");
  }
  auto answer = read_state();
  wait_for_transit(deadline);
  return answer;
}

std::vector<Record> Link::validate_records(std::vector<Record> records) const {
  const Time now = SystemClock{}.now();
  for (Record& record : records) {
    cluster.validate_record(record);
    record.timestamp = record.timestamp.value_or(now);
  }
  return records;
}

class Link::DryRunWriter final : public broker::DryRunWriter {
 public:
  explicit DryRunWriter(const Link& link) : link_(link) {}

  std::optional<std::string> find_rejection_reason(std::span<const Record> records) override try {
    link_.wait_for_transit(link_.cluster.scheduler.now() + broker::AcquireEpochOptions{}.transaction_timeout);
    std::vector<std::vector<Record>> parts{{records.begin(), records.end()}};
    if (link_.interceptors.commit) parts = link_.interceptors.commit(link_.cluster, std::move(parts.front()));
    for (auto& part : parts) std::ignore = link_.validate_records(std::move(part));
    return std::nullopt;
  } catch (const RefusedError& error) {
    return error.what();
  }

 private:
  const Link& link_;
};

std::unique_ptr<broker::DryRunWriter> Link::create_dry_run_writer(const std::string& /*role*/) {
  return std::make_unique<DryRunWriter>(*this);
}

class Link::Writer final : public broker::FailStopWriter {
 public:
  Writer(Link& link, std::string role, broker::Epoch epoch, Nanos timeout)
      : link_(link), role_(std::move(role)), epoch_(epoch), timeout_(timeout) {}

  [[nodiscard]] broker::Epoch get_epoch() const override { return epoch_; }

 private:
  std::vector<Offset> commit_transaction(std::span<const Record> records) override {
    std::vector<Record> copies{records.begin(), records.end()};
    if (!link_.interceptors.commit) return store(std::move(copies));
    std::vector<Offset> offsets;
    for (auto& part : link_.interceptors.commit(link_.cluster, std::move(copies))) offsets = store(std::move(part));
    return offsets;
  }

  std::vector<Offset> store(std::vector<Record> input_records) {
    Cluster& cluster = link_.cluster;
    const Nanos deadline = cluster.scheduler.now() + timeout_;
    link_.wait_for_transit(deadline);
    const std::vector<Record> records = link_.validate_records(std::move(input_records));
    const auto transaction = cluster.begin(role_, epoch_, timeout_);
    std::vector<Offset> offsets;
    for (const Record& record : records) {
      if (!offsets.empty() && record.topic != records[offsets.size() - 1].topic) link_.wait_for_transit(deadline);
      cluster.check_epoch(role_, epoch_);
      if (transaction->state != Transaction::State::open) throw FencedError("the transaction was aborted");
      offsets.push_back(cluster.append(record, transaction));
    }
    if (link_.mid_commit && records.size() > 1) std::exchange(link_.mid_commit, {})();

    try {
      const auto commit = [&cluster, transaction, role = role_, records] {
        if (!cluster.commit(transaction)) throw FencedError("the transaction was aborted");
        trace_commit(cluster.journal, role, records);
        return true;
      };
      link_.request("commit", deadline - cluster.scheduler.now(), commit);
    } catch (const BrokerError& error) {
      cluster.journal.count("broker: commits with unknown outcome");
      throw UnknownOutcomeError(std::format("the commit's outcome is unknown: {}", error.what()));
    }
    return offsets;
  }

  Link& link_;
  std::string role_;
  broker::Epoch epoch_;
  Nanos timeout_;
};

bool Link::create_topic(const broker::TopicSpec& spec) {
  broker::check_topic_spec(spec);
  return request("topic creation", request_timeout, [&cluster = cluster, spec] { return cluster.create_topic(spec); });
}

void Link::delete_topic(const std::string& name) {
  broker::check_topic_name(name);
  request("topic deletion", request_timeout, [&cluster = cluster, name] {
    cluster.delete_topic(name);
    return true;
  });
}

std::optional<broker::TopicInfo> Link::find_topic(const std::string& name) {
  broker::check_topic_name(name);
  return query([&] {
    const Cluster::Topic* topic = cluster.find_topic(name);
    return topic != nullptr ? std::optional{topic->info} : std::nullopt;
  });
}

broker::TopicSettings Link::get_topic_settings(const std::string& name) {
  return query([&] { return cluster.topic(name).settings; });
}

broker::Bounds Link::get_bounds(const broker::TopicPartition& partition, broker::Isolation isolation) {
  return query([&] {
    const Log& log = *cluster.log(partition);
    return broker::Bounds{log.bounds.start, log.end(isolation)};
  });
}

Offset Link::find_offset_at_time(const broker::TopicPartition& partition, Time time) {
  return query([&] {
    const Log& log = *cluster.log(partition);
    const auto iterator =
        std::ranges::find_if(log.records, [&](const auto& element) { return element->record.timestamp >= time; });
    return iterator == log.records.end() ? log.bounds.end : (*iterator)->record.offset;
  });
}

void Link::delete_records_below(const broker::TopicPartition& partition, Offset offset) {
  request("trim", request_timeout, [&cluster = cluster, partition, offset] {
    cluster.trim(partition, offset);
    return true;
  });
}

std::vector<Offset> Link::append(std::span<const Record> records) {
  std::vector<Record> copies{records.begin(), records.end()};
  if (interceptors.append) interceptors.append(copies);
  Random& dice = cluster.scheduler.random();
  const bool is_partial = copies.size() > 1 && dice.one_in(message_fault_odds);
  if (is_partial) copies.resize(dice.between(1, static_cast<int>(copies.size()) - 1));
  const auto store = [&cluster = cluster, copies = validate_records(std::move(copies))] {
    std::vector<Offset> offsets;
    for (const Record& record : copies) {
      if (is_traced(record)) cluster.journal.trace("appends {:.60}", *record.key);
      offsets.push_back(cluster.append(record));
    }
    return offsets;
  };
  std::vector<Offset> offsets = request("append", request_timeout, store);
  if (is_partial) {
    cluster.journal.fault("partial append");
    throw BrokerError("the connection broke");
  }
  if (dice.one_in(message_fault_odds)) {
    cluster.journal.fault("repeated append");
    cluster.scheduler.schedule_after(dice.between(0s, 1s), store);
  }
  return offsets;
}

std::unique_ptr<broker::FencedWriter> Link::acquire_epoch(const std::string& role,
                                                          const broker::AcquireEpochOptions& options) {
  broker::check_id("role", role);
  const auto epoch = request("mint", options.timeout, [&cluster = cluster, role, stop = options.stop] {
    // A request that is already on its way cannot be called back.
    if (stop.stop_requested() && Scheduler::current() != nullptr) throw BrokerError("stopped before taking the role");
    return cluster.acquire_epoch(role);
  });
  return std::make_unique<Writer>(*this, role, epoch, options.transaction_timeout);
}

std::optional<broker::Epoch> Link::find_current_epoch(const std::string& role) {
  return query([&] { return cluster.current_epoch(role); });
}

broker::GroupOffsets Link::get_group_offsets(const std::string& group,
                                             std::span<const broker::TopicPartition> partitions) {
  auto offsets = query([&] { return cluster.groups[group]; });
  std::erase_if(offsets, [&](const auto& element) { return std::ranges::count(partitions, element.first) == 0; });
  return offsets;
}

void Link::commit_group_offsets(const std::string& group, const std::map<broker::TopicPartition, Offset>& offsets,
                                const std::string& writer) {
  request("offset commit", request_timeout, [&cluster = cluster, group, offsets, writer] {
    for (const auto& [partition, offset] : offsets) cluster.groups[group][partition] = {offset, writer};
    return true;
  });
}

}  // namespace layby::simulation
