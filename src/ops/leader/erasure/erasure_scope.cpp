#include "ops/leader/erasure/erasure_scope.hpp"

#include <algorithm>

namespace layby::ops {

bool ErasureScope::matches(const AggregateRef& ref) const {
  return ref.key == get_key() && (ref.key || parked_id(get_subscription(), ref) == get_entry_id());
}

bool ErasureScope::precedes(const AggregateRef& ref, const std::optional<Stamp>& stamp) const {
  if (!ref.parking) return !was_sent();
  const auto answer = std::ranges::find(erasure_.answers, ref.parking->shard, &Answer::shard);
  return answer == erasure_.answers.end() || !answer->stamp || stamp <= answer->stamp;
}

}  // namespace layby::ops
