#include "subscription/ownership/shard_assignment.hpp"

#include <algorithm>
#include <cstddef>
#include <tuple>

#include "core/ids.hpp"

namespace layby::subscription {

Owners assign_shards(const std::vector<std::string>& ready_nodes, const Owners& owners, const std::string& salt) {
  if (ready_nodes.empty()) return owners;

  struct Share {
    std::string node;
    std::ptrdiff_t owned_count;
    std::string tiebreak_hash;
    std::size_t remaining_count = 0;
  };
  std::vector<Share> shares;
  shares.reserve(ready_nodes.size());
  for (const std::string& node : ready_nodes) {
    shares.push_back({node, std::ranges::count(owners, node), core::compute_sha256(salt + node)});
  }
  std::ranges::sort(shares, [](const Share& a, const Share& b) {
    return std::tie(b.owned_count, a.tiebreak_hash) < std::tie(a.owned_count, b.tiebreak_hash);
  });
  for (std::size_t rank = 0; rank < shares.size(); ++rank) {
    shares[rank].remaining_count = owners.size() / shares.size() + (rank < owners.size() % shares.size() ? 1 : 0);
  }
  // From here on the order must not depend on `owners`, or targets would change during handovers.
  std::ranges::sort(shares, {}, &Share::tiebreak_hash);

  Owners targets(owners.size());
  const auto assign_shard = [&](std::size_t shard, auto is_eligible) {
    const auto share = std::ranges::find_if(
        shares, [&](const Share& candidate) { return candidate.remaining_count > 0 && is_eligible(candidate); });
    if (targets[shard] || share == shares.end()) return;
    targets[shard] = share->node;
    --share->remaining_count;
  };
  for (std::size_t shard = 0; shard < owners.size(); ++shard) {
    assign_shard(shard, [&](const Share& share) { return owners[shard] == share.node; });
  }
  for (std::size_t shard = 0; shard < owners.size(); ++shard) assign_shard(shard, [](const Share&) { return true; });
  return targets;
}

}  // namespace layby::subscription
