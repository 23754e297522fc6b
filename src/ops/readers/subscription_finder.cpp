#include "ops/readers/subscription_finder.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "broker/scan.hpp"
#include "broker/topic_catalog.hpp"
#include "core/auto_reset_event.hpp"
#include "ledger/extension_header.hpp"
#include "ledger/state.hpp"
#include "ledger/topics.hpp"

namespace layby::ops {
namespace {

using namespace std::chrono_literals;

/// True if `topics` has the two topics of a context other than that of `context`.
bool has_other_context(const Context& context, const std::set<std::string>& topics) {
  const Names& names = context.backend.get_names();
  return std::ranges::any_of(topics, [&](std::string_view topic) {
    if (!topic.starts_with(names.prefix + ".") || topic == context.topics.log.topic) return false;
    const std::string_view suffix = topic.substr(names.prefix.size() + 1);
    const std::string_view name = suffix.substr(0, suffix.find('.'));
    return suffix.substr(name.size()) == ".log" && topics.contains(ledger::get_ops_commands_topic(names, name));
  });
}

/// Reads the shards of one context from ledgers.
class LedgerScanner {
 public:
  LedgerScanner(const Context& context, Duration keep_resolved, bool is_only_context)
      : context_(context),
        keep_resolved_(keep_resolved),
        is_only_context_(is_only_context),
        reader_(context.backend.create_reader({.poll_timeout = 10ms})) {}

  /// Throws BrokerError or FormatError.
  std::vector<Shard> read_shards(const SubscriptionId& id, const std::stop_token& stop) {
    const std::string topic = ledger::Topics{context_.backend.get_names(), id}.ledger();
    std::vector<Shard> shards;
    bool has_expired = true;
    for (Partition index = 0, shard_count = 1; index < shard_count; ++index) {
      const auto snapshot = read_partition({topic, index}, stop);
      if (!snapshot || !snapshot->state.manifest() || !snapshot->state.checkpoint()) return {};
      const ledger::State& state = snapshot->state;
      shard_count = state.manifest()->shard_count;
      const bool never_owned = state.checkpoint()->stamp == Stamp{};
      if (never_owned || state.lifecycle().is_retired()) continue;
      if (!is_own_context(state.lifecycle().context)) return {};
      has_expired &= state.entries().empty() && snapshot->committed_at < context_.clock.now() - keep_resolved_;
      shards.push_back({.summary = make_summary(id, index, state),
                        .last_heartbeat_at = std::min(snapshot->committed_at, context_.clock.now())});
    }
    return has_expired ? std::vector<Shard>{} : shards;
  }

 private:
  struct Snapshot {
    ledger::State state;
    Time committed_at;
  };

  /// None if stopped.
  std::optional<Snapshot> read_partition(const broker::TopicPartition& partition, const std::stop_token& stop) {
    Snapshot snapshot;
    const auto apply_record = [&](const RecordView& record) {
      snapshot.state.apply_record(record.key.value_or(""), record.value, ledger::find_extensions(record));
      snapshot.committed_at = record.timestamp;
      return true;
    };
    const broker::Bounds bounds = context_.backend.get_bounds(partition, broker::Isolation::committed);
    if (!broker::scan(*reader_, partition, bounds, apply_record, stop)) return std::nullopt;
    return snapshot;
  }

  /// Older nodes store no context, so their subscriptions can be attributed only if there is a single one.
  [[nodiscard]] bool is_own_context(const std::string& name) const {
    if (name.empty()) return is_only_context_;
    return ledger::get_ops_commands_topic(context_.backend.get_names(), name) == context_.topics.commands.topic;
  }

  [[nodiscard]] ShardSummary make_summary(const SubscriptionId& id, Partition index, const ledger::State& state) const {
    const ledger::Checkpoint& checkpoint = *state.checkpoint();
    return {.subscription = id,
            .ledger = state.manifest()->uuid,
            .shard = index,
            .shards = state.manifest()->shard_count,
            // Sequence 0, so that every heartbeat of this term replaces the summary.
            .stamp = {checkpoint.stamp.term, 0},
            .entries = state.entries().size(),
            .held = state.held_count(),
            .digest = state.digest(),
            .undelivered = state.outbox().size(),
            .lag = measure_lag(state),
            .paused = checkpoint.paused,
            .problem = state.lifecycle().group_conflict,
            .interval = 30s,
            .stage = state.lifecycle().get_stage(),
            .stopped = checkpoint.clean_shutdown ? std::optional{true} : std::nullopt};
  }

  [[nodiscard]] std::int64_t measure_lag(const ledger::State& state) const {
    std::int64_t lag = 0;
    for (const ledger::Position& position : state.checkpoint()->positions) {
      try {
        if (!state.lifecycle().reads_topic(position.topic) || !context_.backend.find_topic(position.topic)) continue;
        const auto bounds =
            context_.backend.get_bounds({position.topic, position.partition}, broker::Isolation::committed);
        lag += std::max<Offset>(bounds.end - std::max(bounds.start, position.next_offset), 0);
      } catch (const RefusedError& error) {
        context_.logger.debug("ops cannot measure the lag of topic {}: {}", position.topic, error.what());
      }
    }
    return lag;
  }

  const Context& context_;
  Duration keep_resolved_;
  bool is_only_context_;
  std::unique_ptr<broker::Reader> reader_;
};

}  // namespace

SubscriptionFinder::SubscriptionFinder(const Context& context, Duration keep_resolved)
    : context_(context), keep_resolved_(keep_resolved), thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::vector<Shard> SubscriptionFinder::take_shards() {
  const core::Lock lock{mutex_};
  return std::exchange(shards_, {});
}

void SubscriptionFinder::run(const std::stop_token& stop) {
  std::set<SubscriptionId> visited;
  const auto visit_ledgers = [&] {
    const auto topics = broker::list_topics(context_.backend) | std::ranges::to<std::set>();
    visited.merge(context_.view.get_shard_table().list_subscriptions());
    std::optional<LedgerScanner> scanner;
    bool is_complete = true;
    for (const std::string& topic : topics) {
      const auto id = ledger::parse_ledger_topic(context_.backend.get_names(), topic);
      if (!id || visited.contains(*id) || stop.stop_requested()) continue;
      if (!scanner) scanner.emplace(context_, keep_resolved_, !has_other_context(context_, topics));
      try {
        const std::vector<Shard> shards = scanner->read_shards(*id, stop);
        visited.insert(*id);
        const core::Lock lock{mutex_};
        shards_.append_range(shards);
      } catch (const RefusedError& error) {
        context_.logger.debug("ops may not read the ledger topic {}: {}", topic, error.what());
        visited.insert(*id);
      } catch (const BrokerError& error) {
        context_.logger.debug("ops cannot read the ledger topic {}, and will retry: {}", topic, error.what());
        is_complete = false;
      } catch (const FormatError& error) {
        context_.logger.debug("ops ignores the topic {}, which is not a ledger: {}", topic, error.what());
        visited.insert(*id);
      }
    }
    return is_complete;
  };
  // The first delay lets running nodes report, which saves reading their ledgers.
  for (Duration delay = 2s; core::sleep_for(delay, stop); delay = std::min<Duration>(2 * delay, 5min)) {
    try {
      if (visit_ledgers()) return;
    } catch (const Error& error) {
      context_.logger.debug("ops cannot list the ledger topics, and will retry: {}", error.what());
    }
  }
}

}  // namespace layby::ops
