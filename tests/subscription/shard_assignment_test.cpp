#include "subscription/ownership/shard_assignment.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "subscription/node/setup.hpp"
#include "subscription/ownership/liveness_table.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using NodeNames = std::vector<std::string>;

int count_moves(const Owners& from, const Owners& to) {
  int move_count = 0;
  for (std::size_t shard = 0; shard < from.size(); ++shard) move_count += from[shard] != to[shard] ? 1 : 0;
  return move_count;
}

TEST(ShardAssignment, IsEvenAndMovesTheFewestShards) {
  NodeNames nodes;
  Owners owners(16);
  for (int count = 1; count <= 20; ++count) {
    nodes.push_back("node-" + std::to_string(count));
    const Owners targets = assign_shards(nodes, owners, "salt");
    for (const std::string& node : nodes) {
      EXPECT_GE(std::ranges::count(targets, node), 16 / count);
      EXPECT_LE(std::ranges::count(targets, node), (16 + count - 1) / count);
    }
    EXPECT_EQ(count_moves(owners, targets), 16 / count);
    EXPECT_EQ(assign_shards(nodes, targets, "salt"), targets);
    owners = targets;
  }
  while (nodes.size() > 1) {
    const auto removed_node_shard_count = std::ranges::count(owners, nodes.front());
    nodes.erase(nodes.begin());
    const Owners targets = assign_shards(nodes, owners, "salt");
    EXPECT_EQ(count_moves(owners, targets), removed_node_shard_count);
    owners = targets;
  }
}

TEST(ShardAssignment, NothingMovesWhenNoNodeIsReady) {
  const Owners owners{"a", std::nullopt};
  EXPECT_EQ(assign_shards({}, owners, ""), owners);
}

TEST(LivenessTable, ListsOnlyReadyNodesWithARecentHeartbeat) {
  LivenessTable liveness{4s};
  EXPECT_TRUE(liveness.record_heartbeat("a", {.ready = true}, Time{0s}));
  EXPECT_TRUE(liveness.record_heartbeat("b", {.ready = false}, Time{0s}));
  EXPECT_FALSE(liveness.record_heartbeat("a", {.ready = true}, Time{1s}));
  liveness.record_owners({"c"}, Time{0s});
  EXPECT_EQ(liveness.get_ready_nodes(Time{3s}), (NodeNames{"a", "c"}));
  EXPECT_FALSE(liveness.has_recent_heartbeat("c", Time{3s}));
  liveness.record_owners({"c"}, Time{4s});
  liveness.record_owners({"c"}, Time{4s});
  EXPECT_EQ(liveness.get_ready_nodes(Time{4s}), NodeNames{"a"});
}

TEST(Shards, DefaultToTheLargestDivisorUpToSixteen) {
  for (const auto& [partitions, shards] : {std::pair{1, 1}, {8, 8}, {17, 17}, {24, 12}, {34, 2}, {256, 16}}) {
    EXPECT_EQ(get_default_shard_count(partitions), shards);
  }
}

}  // namespace
}  // namespace layby::subscription
