#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "core/mutex.hpp"
#include "layby/error.hpp"
#include "layby/ledger_publisher.hpp"
#include "support/wait.hpp"

namespace layby::test {

inline SubscriptionId make_subscription() { return {"orders"}; }
inline AggregateRef make_ref(const std::string& key) { return {.topic = "t", .key = key}; }
inline ParkedView make_entry(const std::string& key, const std::string& reason = "boom") {
  return {.subscription = make_subscription(),
          .ref = make_ref(key),
          .reason = reason,
          .failed_at = Time{Duration{7}},
          .tail = 1};
}
inline ParkedView make_stamped_entry(const std::string& key, std::int64_t sequence = 1) {
  ParkedView view = make_entry(key);
  view.stamp = Stamp{.sequence = sequence};
  return view;
}

/// A ledger in memory. The key "unreadable" makes it throw.
class FakeLedger final : public ParkedOps {
 public:
  void put(const ParkedView& view) {
    const core::Lock lock{mutex_};
    entries_[*view.ref.key] = view;
  }
  void remove(const std::string& key) {
    const core::Lock lock{mutex_};
    entries_.erase(key);
  }
  void hand_over(const std::string& key) {
    const core::Lock lock{mutex_};
    moved_.insert(key);
  }
  void add_to_outbox(const OutboxMessage& record) {
    const core::Lock lock{mutex_};
    outbox_[record.receipt] = record;
  }
  void set_summary(const ShardSummary& summary) {
    const core::Lock lock{mutex_};
    summaries_ = {summary};
  }

  void for_each(const std::function<bool(const ParkedView&)>& visit) override {
    core::Lock lock{mutex_};
    const auto snapshot = entries_;
    lock.unlock();
    ++scan_count;
    for (const auto& [key, view] : snapshot) {
      if (!visit(view)) return;
    }
  }

  std::optional<ParkedView> find(const SubscriptionId& /*subscription*/, const AggregateRef& aggregate) override {
    const core::Lock lock{mutex_};
    const auto position = entries_.find(*aggregate.key);
    return position == entries_.end() ? std::nullopt : std::optional{position->second};
  }

  bool owns(const SubscriptionId& /*subscription*/, const AggregateRef& aggregate) override {
    if (aggregate.key == "unreadable") throw Error("the disk failed");
    const core::Lock lock{mutex_};
    return !moved_.contains(*aggregate.key);
  }

  Answer act(const Action& action) override {
    Answer answer{.action = action.id};
    if (!action.ref) throw Error("the action is stored, and its answer timed out");
    if (!owns(action.subscription, *action.ref)) {
      answer.result = Answer::Result::refused;
    } else if (!find(action.subscription, *action.ref)) {
      answer.result = Answer::Result::not_parked;
    } else if (action.kind == Action::Kind::mark_unrecoverable) {
      put(make_entry(*action.ref->key, "marked"));
    } else {
      remove(*action.ref->key);
    }
    if (after_act) after_act();
    return answer;
  }

  std::vector<OutboxMessage> list_undelivered(std::size_t limit) override {
    const core::Lock lock{mutex_};
    std::vector<OutboxMessage> oldest;
    for (auto item = outbox_.begin(); item != outbox_.end() && oldest.size() < limit; ++item)
      oldest.push_back(item->second);
    return oldest;
  }

  void mark_delivered(std::span<const Parking> receipts) override {
    const core::Lock lock{mutex_};
    for (const Parking& receipt : receipts) outbox_.erase(receipt);
  }

  std::vector<ShardSummary> summaries() override {
    const core::Lock lock{mutex_};
    ++summary_read_count;
    return summaries_;
  }

  [[nodiscard]] bool has_outbox() const override { return outbox_enabled; }

  bool outbox_enabled = false;
  std::atomic<int> scan_count = 0;
  std::atomic<int> summary_read_count = 0;
  std::function<void()> after_act;

 private:
  core::Mutex mutex_;
  std::map<std::string, ParkedView> entries_ LAYBY_GUARDED_BY(mutex_);
  std::set<std::string> moved_ LAYBY_GUARDED_BY(mutex_);
  std::map<Parking, OutboxMessage> outbox_ LAYBY_GUARDED_BY(mutex_);
  std::vector<ShardSummary> summaries_ LAYBY_GUARDED_BY(mutex_);
};

/// Formats `message` as "parked KEY", "OUTCOME KEY", "answer" or "summary".
inline std::string format_message(const OpsMessage& message) {
  if (const auto* view = std::get_if<ParkedView>(&message.body)) return "parked " + *view->ref.key;
  if (const auto* resolution = std::get_if<Resolution>(&message.body)) {
    const std::vector<std::string> outcomes{"resolved ", "retried ", "skipped ", "not_parked "};
    return outcomes.at(static_cast<std::size_t>(resolution->outcome)) + *resolution->ref.key;
  }
  return std::holds_alternative<Answer>(message.body) ? "answer" : "summary";
}

/// Fakes the ops context. It rejects any batch with a key that starts with "bad".
struct PublisherTest : testing::Test {
  ~PublisherTest() override { unblock_sends(); }

  LedgerPublisher& make_publisher(bool poll_availability = false) {
    OpsLink link{.send = [this](std::span<const OpsMessage> batch) { receive(batch); }};
    if (poll_availability) link.available = [this] { return ++availability_poll_count > 0 && available; };
    return publisher.emplace(ledger, link, options);
  }

  /// A publisher of a ledger that behaves like layby's own.
  LedgerPublisher& make_outbox_publisher() {
    ledger.outbox_enabled = true;
    return make_publisher();
  }

  void receive(std::span<const OpsMessage> batch) {
    ++send_count;
    send_blocked.wait(true);
    if (broker_down) {
      failed_batch.assign(batch.begin(), batch.end());
      throw BrokerError("the broker is down");
    }
    for (const OpsMessage& message : batch) {
      if (format_message(message).contains(" bad")) throw std::runtime_error("not this one");
    }
    const core::Lock lock{mutex};
    received.insert(received.end(), batch.begin(), batch.end());
  }

  void unblock_sends() {
    send_blocked = false;
    send_blocked.notify_all();
  }

  /// The messages received since the last call.
  std::vector<OpsMessage> take_messages() {
    const core::Lock lock{mutex};
    return std::exchange(received, {});
  }

  std::vector<std::string> take_formatted() {
    std::vector<std::string> all;
    for (const OpsMessage& message : take_messages()) all.push_back(format_message(message));
    return all;
  }

  std::ptrdiff_t count_received(const std::string& expected) {
    const core::Lock lock{mutex};
    return std::ranges::count(received, expected, format_message);
  }

  bool wait_for_message(const std::string& expected, std::ptrdiff_t expected_count = 1) {
    return wait_until([&] { return count_received(expected) >= expected_count; });
  }

  FakeLedger ledger;
  core::Mutex mutex;
  std::vector<OpsMessage> received LAYBY_GUARDED_BY(mutex);
  std::vector<OpsMessage> failed_batch;
  std::vector<std::string> log_lines;
  std::atomic<int> send_count = 0;
  std::atomic<int> availability_poll_count = 0;
  std::atomic<bool> broker_down = false;
  std::atomic<bool> send_blocked = false;
  std::atomic<bool> available = false;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(Time{Duration{1000}});
  LedgerPublishing options{.interval = std::chrono::hours{1},
                           .availability = Duration{1},
                           .patience = std::chrono::minutes{1},
                           .clock = clock,
                           .log = [this](LogLevel, std::string_view text) { log_lines.emplace_back(text); }};
  std::optional<LedgerPublisher> publisher;
};

}  // namespace layby::test
