#pragma once

#include <future>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "layby/node.hpp"
#include "ledger/topics.hpp"
#include "support/brokers.hpp"
#include "support/wait.hpp"

namespace layby::subscription {

using Values = std::vector<std::string>;

/// Records what its handlers receive, and makes them reject chosen values. Thread-safe.
class HandlerRecorder {
 public:
  Handler make_handler() {
    return [this](const Delivery& delivery) {
      const std::scoped_lock lock{mutex_};
      if (failing_.contains(delivery.value())) return reject("bad record");
      handled_.push_back(delivery.record().copy(delivery.topic(), delivery.partition()));
      return ok();
    };
  }
  void fail_on(std::set<std::string, std::less<>> values) {
    const std::scoped_lock lock{mutex_};
    failing_ = std::move(values);
  }
  std::size_t size() {
    const std::scoped_lock lock{mutex_};
    return handled_.size();
  }
  std::vector<Record> get_records() {
    const std::scoped_lock lock{mutex_};
    return handled_;
  }
  Values get_values() {
    Values values;
    for (const Record& record : get_records()) values.push_back(record.value.value_or(""));
    return values;
  }
  [[nodiscard]] bool wait_for_record_count(std::size_t count) {
    return test::wait_until([&] { return size() >= count; });
  }

 private:
  std::mutex mutex_;
  std::set<std::string, std::less<>> failing_;
  std::vector<Record> handled_;
};

/// A node on a thread of its own.
class RunningNode {
 public:
  template <class AnyKindOfHandler>
  RunningNode(const Broker& broker, const std::string& service, Subscription subscription, AnyKindOfHandler handler,
              NodeOptions options)
      : node_(broker, service, std::move(options)) {
    node_.subscribe(std::move(subscription), std::move(handler));
    result_ = std::async(std::launch::async, [this] { return node_.run(stop_.get_token()); });
  }
  RunningNode(const RunningNode&) = delete;
  RunningNode& operator=(const RunningNode&) = delete;
  ~RunningNode() { stop_.request_stop(); }

  Counts stop() {
    stop_.request_stop();
    return result_.get();
  }
  /// Waits for `Node::run` to return without a stop request.
  Counts wait_for_result() { return result_.get(); }

  Counts get_counts() { return node_.counts(); }
  std::vector<ShardSummary> get_summaries() { return node_.parked().summaries(); }
  [[nodiscard]] bool wait_for_shard_count(std::size_t shards) {
    return test::wait_until([&] { return get_summaries().size() == shards; });
  }
  [[nodiscard]] bool wait_for_held_count(std::uint64_t records) {
    return test::wait_until([&] { return get_counts().held == records; });
  }
  [[nodiscard]] bool wait_for_problem(const std::string& problem) {
    return test::wait_until([&] {
      return std::ranges::any_of(
          get_summaries(), [&](const ShardSummary& summary) { return summary.problem.value_or("").contains(problem); });
    });
  }
  std::vector<ParkedView> list_parked() {
    std::vector<ParkedView> views;
    node_.parked().for_each([&](const ParkedView& view) {
      views.push_back(view);
      return true;
    });
    return views;
  }
  Answer act(Action::Kind kind, const ParkedView& view, const std::string& id = test::make_unique_name("action")) {
    return node_.parked().act({.id = id,
                               .kind = kind,
                               .subscription = view.subscription,
                               .ref = view.ref.parking ? std::optional{view.ref} : std::nullopt,
                               .head = view.head,
                               .tail = view.tail,
                               .by = "operator"});
  }
  Answer act(const Action& action) { return node_.parked().act(action); }
  std::vector<SubscriptionMetrics> get_metrics() { return node_.metrics(); }

 private:
  Node node_;
  std::stop_source stop_;
  std::future<Counts> result_;
};

class NodeTest : public test::BrokerTest {
 protected:
  /// Each value's first letter is its key.
  void produce(const Values& values) const {
    std::vector<Record> records;
    for (const std::string& value : values)
      records.push_back({.topic = topic, .key = value.substr(0, 1), .value = value});
    broker().produce(records);
  }
  [[nodiscard]] Subscription make_default_subscription() const { return {.topics = {topic}, .start = earliest}; }
  [[nodiscard]] RunningNode launch_node(Subscription subscription) {
    return {broker(), service, std::move(subscription), recorder.make_handler(), options};
  }
  Counts run_until_idle(Subscription subscription) {
    Node node{broker(), service, options};
    node.subscribe(std::move(subscription), recorder.make_handler());
    return node.run_until_idle();
  }
  [[nodiscard]] ledger::Topics get_topics() const { return ledger::Topics{{}, {service}}; }
  [[nodiscard]] ParkedView make_subscription_view() const { return {.subscription = {service}}; }

  std::string topic;
  std::string service = test::make_unique_name("shop");
  NodeOptions options{.context = test::make_unique_name("ops"), .lease = std::chrono::seconds{6}};
  HandlerRecorder recorder;
};

}  // namespace layby::subscription
