#include "importer/key_routing.hpp"

#include <algorithm>
#include <cstddef>
#include <format>
#include <limits>
#include <ranges>
#include <vector>

#include "layby/error.hpp"

namespace layby::importer {
namespace {

/// A smaller sample could match a partition count that the topic never had by chance.
constexpr std::size_t min_keys_to_infer_count = 32;

bool explains_sample(broker::KeyHash hash, const KeySample& sample, int partition_count, int previous_count) {
  const auto matches = [&](const KeySample::value_type& key, int count) {
    return count > 0 && broker::select_partition(hash, key.first, count) == key.second;
  };
  const auto is_unexplained = [&](const auto& key) {
    return !matches(key, partition_count) && !matches(key, previous_count);
  };
  const auto unexplained = sample | std::views::filter(is_unexplained) | std::ranges::to<std::vector>();
  if (unexplained.empty()) return previous_count > 0;
  if (sample.size() < min_keys_to_infer_count) return false;
  // Every hash matches a count of 1.
  for (int count = 2; count < partition_count; ++count) {
    if (std::ranges::all_of(unexplained, [&](const auto& key) { return matches(key, count); })) return true;
  }
  return false;
}

}  // namespace

ledger::Offsets encode_routing(const KeyRouting& routing) {
  return {std::to_underlying(routing.hash), routing.partition_count};
}

KeyRouting decode_routing(const ledger::Offsets& fields) {
  if (fields.empty()) return {};
  if (fields.size() != 2 || fields[0] < 0 || fields[0] > std::to_underlying(broker::KeyHash::fnv1a) || fields[1] < 0 ||
      fields[1] > std::numeric_limits<int>::max()) {
    throw FormatError(
        std::format("invalid import routing in the ledger: field_count={}, hash={}", fields.size(), fields.front()));
  }
  return {static_cast<broker::KeyHash>(fields[0]), static_cast<int>(fields[1])};
}

KeyRouting infer_routing(const KeySample& sample, int partition_count, int previous_count) {
  using enum broker::KeyHash;
  if (sample.empty()) return {};
  for (const broker::KeyHash hash : {murmur2, crc32, fnv1a}) {
    if (explains_sample(hash, sample, partition_count, previous_count)) return {hash, partition_count};
  }
  return {};
}

}  // namespace layby::importer
