#include "subscription/source/topic_mismatch.hpp"

#include <algorithm>
#include <cstddef>
#include <format>
#include <iterator>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "core/join.hpp"
#include "core/text.hpp"

namespace layby::subscription {
namespace {

std::string format_names(std::span<const std::string> names) {
  constexpr std::size_t max_name_count = 5;
  if (names.size() <= max_name_count) return core::join(names, ", ");
  return std::format("{} and {} more", core::join(names.first(max_name_count), ", "), names.size() - max_name_count);
}

std::vector<std::string> find_missing_topics(const std::set<std::string>& all_topics,
                                             const std::vector<std::string>& topics) {
  std::vector<std::string> missing_topics;
  std::ranges::copy_if(all_topics, std::back_inserter(missing_topics),
                       [&](const std::string& topic) { return std::ranges::count(topics, topic) == 0; });
  return missing_topics;
}

std::string format_problem(const NodesByTopics& nodes_by_topics, const std::set<std::string>& all_topics) {
  constexpr std::size_t max_list_bytes = 2000;
  std::vector<std::string> clauses;
  for (const auto& [topics, nodes] : nodes_by_topics) {
    std::string& clause = clauses.emplace_back(
        std::format("{} {} {}", format_names(nodes), nodes.size() == 1 ? "reads" : "read", format_names(topics)));
    const std::vector<std::string> missing_topics = find_missing_topics(all_topics, topics);
    if (!missing_topics.empty()) clause += " but not " + format_names(missing_topics);
  }
  return std::format(
      "its nodes have different topics, so some records stay unread: {}. Give every node the same topic list",
      core::truncate_utf8(core::escape_control_chars(core::join(clauses, "; ")), max_list_bytes));
}

}  // namespace

void TopicMismatchDetector::compare_topics(const NodesByTopics& nodes_by_topics) {
  std::set<std::string> all_topics;
  for (const auto& [topics, nodes] : nodes_by_topics) all_topics.insert(topics.begin(), topics.end());
  const std::vector<std::string> unread_topics = find_missing_topics(all_topics, context_.options.topics);

  UnreadLagMeter::PositionsByShard positions;
  if (!unread_topics.empty()) {
    for (const Partition id : context_.dispatcher.get_shard_ids()) {
      context_.dispatcher.read_shard(
          id, [&](const Shard& shard) { positions[id] = shard.get_committed_state().checkpoint()->positions; });
    }
  }
  auto unread_lags = meter_.measure_lag(unread_topics, positions);
  bool changed = false;
  {
    const core::Lock lock{mutex_};
    changed = unread_lags.size() != unread_lags_.size();
    unread_lags_ = std::move(unread_lags);
  }

  std::optional<std::string> problem;
  if (nodes_by_topics.size() > 1) problem = format_problem(nodes_by_topics, all_topics);
  if (context_.problems->set_problem("topic mismatch", problem)) {
    if (problem) context_.node.log.error("{}: {}", context_.id.text(), *problem);
    changed = true;
  }
  if (changed) context_.node.publisher.notify_outbox_changed();
}

void TopicMismatchDetector::add_unread_lag(ShardSummary& summary) const {
  const core::Lock lock{mutex_};
  const auto lag = unread_lags_.find(summary.shard);
  if (lag != unread_lags_.end() && summary.stage != Stage::standby) summary.lag += lag->second;
}

}  // namespace layby::subscription
