#include "ledger/lifecycle_state.hpp"

#include <algorithm>
#include <tuple>

#include <boost/describe/class.hpp>

#include "core/ids.hpp"
#include "core/text.hpp"
#include "ledger/extensions.hpp"
#include "ledger/fields.hpp"

namespace layby::ledger {

BOOST_DESCRIBE_STRUCT(Retirement, (), (step, by, note, at, exported_to))
BOOST_DESCRIBE_STRUCT(LifecycleState, (),
                      (group, topics, standby, accepted_group_offsets, group_conflict, retirement, erasure_offsets,
                       start_offsets))

constexpr std::tuple lifecycle_extensions{ExtensionField{1, &LifecycleState::context},
                                          ExtensionField{2, &LifecycleState::waits_ended_through}};

bool LifecycleState::reads_topic(std::string_view topic) const {
  return std::ranges::find(topics, topic) != topics.end();
}

std::optional<Stage> LifecycleState::get_stage() const {
  if (retirement) return is_retired() ? Stage::retired : Stage::retiring;
  return standby ? std::optional{Stage::standby} : std::nullopt;
}

std::string encode(const LifecycleState& state) { return pack(state); }

std::string encode_extensions(const LifecycleState& state) { return pack_extensions(state, lifecycle_extensions); }
LifecycleState decode_lifecycle_state(std::string_view bytes) {
  return unpack_extended<LifecycleState>(bytes, "a shard's lifecycle state", lifecycle_extensions);
}

std::string get_final_writer_name(std::string_view uuid) { return std::string{uuid} + "/final"; }

bool is_foreign_offset(const broker::GroupOffset& offset, std::string_view uuid) {
  return offset.writer != uuid && offset.writer != get_final_writer_name(uuid);
}

std::vector<PendingKeyOffset> get_distinct_pending_keys(const Position& position) {
  std::vector<PendingKeyOffset> pending_keys = position.pending_keys;
  std::ranges::sort(pending_keys, {}, [](const PendingKeyOffset& pending_key) {
    return std::tie(pending_key.key, pending_key.first_offset);
  });
  const auto duplicates = std::ranges::unique(
      pending_keys,
      [](const PendingKeyOffset& left, const PendingKeyOffset& right) { return left.key && left.key == right.key; });
  pending_keys.erase(duplicates.begin(), duplicates.end());
  return pending_keys;
}

std::string compute_state_digest(std::string_view uuid, const Checkpoint& checkpoint, std::uint64_t entries_digest) {
  Checkpoint previewed{.topics = checkpoint.topics, .positions = checkpoint.positions};
  std::ranges::sort(previewed.positions, {},
                    [](const Position& position) { return std::tie(position.topic, position.partition); });
  for (Position& position : previewed.positions) position.pending_keys = get_distinct_pending_keys(position);
  return core::to_hex(core::compute_sha256(pack(uuid, entries_digest, encode(previewed))).substr(0, 10));
}

}  // namespace layby::ledger
