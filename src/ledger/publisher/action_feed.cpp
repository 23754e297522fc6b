#include "layby/action_feed.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <map>
#include <thread>

#include "broker/partition_follower.hpp"
#include "core/auto_reset_event.hpp"
#include "core/ids.hpp"
#include "core/logger.hpp"
#include "core/time.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"

namespace layby {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view claim_prefix = "claim/";
constexpr std::size_t max_pending_actions = 100'000;
/// The delay after a failure, and between two checks whether this node owns the key of a pending action.
constexpr Duration poll_interval = 1s;
/// How long a stopping feed waits to read back its last claim.
constexpr Duration shutdown_timeout = 5s;

/// Returns the command topic's name.
std::string create_command_topic(broker::Backend& backend, const SubscriptionId& subscription) {
  core::check_name("service", subscription.service);
  core::check_name("subscription", subscription.name);
  const ledger::Topics topics{backend.get_names(), subscription};
  if (backend.find_topic(topics.ledger())) {
    throw ConfigError(std::format("{} is a layby subscription, whose nodes consume its actions: choose another name",
                                  subscription.text()));
  }
  for (broker::TopicSpec spec : topics.make_specs(1)) {
    // The first claim wins, and compaction would keep the last.
    spec.compacted = false;
    if (spec.name == topics.commands()) backend.create_topic(spec);
  }
  return topics.commands();
}

}  // namespace

/// Claims are appended to the command topic. Every feed reads the same claim first, and retention deletes an action
/// before its claim, so a restart only has to read from the start. Only `thread_` uses the mutable members.
class ActionFeed::Impl {
 public:
  Impl(Broker broker, SubscriptionId subscription, ParkedOps& ledger, LedgerPublisher& publisher, LogSink log)
      : broker_(std::move(broker)),
        subscription_(std::move(subscription)),
        ledger_(ledger),
        publisher_(publisher),
        log_(std::move(log)),
        commands_{create_command_topic(*broker_.backend(), subscription_)},
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

 private:
  void run(const std::stop_token& stop) {
    const std::stop_callback wake{stop, [this] { event_.notify(); }};
    do {
      try_or_log("read its actions", [&] { follow_commands(stop); });
    } while (core::sleep_for(poll_interval, stop));
  }

  void follow_commands(const std::stop_token& stop) {
    // A new claimant id, so that the claims of an earlier pass do not apply their actions again.
    claim_value_ = std::format(R"({{"version":1,"claimant":"{}"}})", core::generate_uuid());
    pending_actions_.clear();
    const broker::Bounds bounds = broker_.backend()->get_bounds(commands_, broker::Isolation::uncommitted);
    const auto reader = broker_.backend()->create_reader({});
    broker::PartitionFollower follower{*reader, commands_, bounds.start, [this] { event_.notify(); }};
    // No action is claimed until the topic has been read up to this offset.
    Offset catch_up_offset = bounds.end;
    Time claimed_at{};
    while (!stop.stop_requested() ||
           (follower.get_position() < catch_up_offset && clock_.now() < claimed_at + shutdown_timeout)) {
      if (follower.poll_records([this](const RecordView& record) { process_record(record); })) continue;
      if (follower.get_position() >= catch_up_offset) {
        try_or_log("claim an action", [&] {
          if (const auto offset = claim_next_action()) {
            catch_up_offset = *offset + 1;
            claimed_at = clock_.now();
          }
        });
      }
      event_.wait_for(poll_interval);
    }
  }

  void process_record(const RecordView& record) {
    const std::string_view key = record.key.value_or("");
    if (!key.starts_with(claim_prefix)) return enqueue_action(record);
    Offset action_offset = -1;
    std::from_chars(key.data() + claim_prefix.size(), key.data() + key.size(), action_offset);
    const auto action = pending_actions_.extract(action_offset);
    if (!action || record.value != claim_value_) return;
    try_or_log("apply the action " + action.mapped().id, [&] { publisher_.act(action.mapped()); });
  }

  void enqueue_action(const RecordView& record) {
    try_or_log(std::format("accept offset {} of {}", record.offset, commands_.topic), [&] {
      OpsMessage message = ledger::decode_message(record.value.value_or(""));
      Action* action = std::get_if<Action>(&message.body);
      if (action == nullptr || action->subscription != subscription_)
        throw FormatError("the record is not an action for this subscription");
      ledger::validate(*action);
      if (pending_actions_.size() >= max_pending_actions)
        throw Error(std::format("the limit of {} pending actions is reached", max_pending_actions));
      pending_actions_.emplace(record.offset, std::move(*action));
    });
  }

  /// Claims the oldest action that this node can apply, and returns the claim's offset.
  std::optional<Offset> claim_next_action() {
    const auto claimable = std::ranges::find_if(pending_actions_, [&](const auto& pending) {
      bool owned = !pending.second.ref;
      if (!owned)
        try_or_log("check the ownership of a key", [&] { owned = ledger_.owns(subscription_, *pending.second.ref); });
      return owned;
    });
    if (claimable == pending_actions_.end()) return std::nullopt;
    const std::vector<Record> claim{{.topic = commands_.topic,
                                     .key = std::format("{}{}", claim_prefix, claimable->first),
                                     .value = claim_value_,
                                     .partition = commands_.partition}};
    return broker_.backend()->append(claim).front();
  }

  template <class Function>
  void try_or_log(std::string_view operation, Function function) {
    try {
      function();
    } catch (const std::exception& error) {
      log_.warning("{}: cannot {}: {}", subscription_.text(), operation, error.what());
    }
  }

  Broker broker_;
  SubscriptionId subscription_;
  ParkedOps& ledger_;
  LedgerPublisher& publisher_;
  core::Logger log_;
  broker::TopicPartition commands_;
  core::SteadyClock clock_;
  core::AutoResetEvent event_;
  /// The value of the claims of the current pass over the topic.
  std::string claim_value_;
  /// The actions without a claim, by offset.
  std::map<Offset, Action> pending_actions_;
  std::jthread thread_;
};

ActionFeed::ActionFeed(Broker broker, const SubscriptionId& subscription, ParkedOps& ledger, LedgerPublisher& publisher,
                       LogSink log)
    : impl_(std::make_unique<Impl>(std::move(broker), subscription, ledger, publisher, std::move(log))) {
  publisher.add_subscription(subscription);
}

ActionFeed::~ActionFeed() = default;

}  // namespace layby
