#include "subscription/group/group_mirror.hpp"

#include <algorithm>
#include <array>

#include "core/time.hpp"

namespace layby::subscription {

using namespace std::chrono_literals;

namespace {

bool is_waiting_for_group(const Shard& shard) {
  return shard.get_lifecycle_state().standby && !shard.get_lifecycle_state().retirement;
}

}  // namespace

GroupMirror::GroupMirror(const SubscriptionContext& context, core::AutoResetEvent& on_conflict)
    : context_(context), on_conflict_(on_conflict), thread_([this](const std::stop_token& stop) {
        for (std::uint64_t round = 1; core::sleep_for(1s, stop); ++round) {
          // Kafka expires an offset that has not been stored for a week.
          run_with_error_handling([&] { synchronize_group(context_.dispatcher.get_shard_ids(), round % 3600 == 0); });
        }
      }) {}

void GroupMirror::update_unattached_shard(Shard& shard) {
  run_with_error_handling([&] {
    const GroupSnapshot group_state = fetch_group_state(shard.get_group_partitions());
    if (is_waiting_for_group(shard)) {
      const core::Lock lock{mutex_};
      owner_check_.check_writers(group_state.offsets);
    }
    shard.observe(group_state);
  });
}

void GroupMirror::flush(Partition shard) {
  // Otherwise each shard's handover would wait for the same timeout.
  if (!failing_) run_with_error_handling([&] { synchronize_group({&shard, 1}, false); });
}

GroupSnapshot GroupMirror::fetch_group_state(std::vector<broker::TopicPartition> partitions) {
  std::ranges::sort(partitions);
  partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());
  broker::Backend& backend = context_.node.backend;
  return {.requested_at = context_.node.clock.now(),
          .member_count = backend.get_group_member_count(context_.options.group),
          .offsets = backend.get_group_offsets(context_.options.group, partitions)};
}

void GroupMirror::synchronize_group(std::span<const Partition> shards, bool renew) {
  const core::Lock lock{mutex_};
  // The response applies to a shard only if its term and partitions are still those of the request.
  std::map<Partition, std::pair<Term, std::vector<broker::TopicPartition>>> requests;
  std::vector<broker::TopicPartition> partitions;
  bool may_take_over = false;
  for (const Partition id : shards) {
    context_.dispatcher.read_shard(id, [&](const Shard& shard) {
      requests[id] = {shard.get_term(), shard.get_group_partitions()};
      std::ranges::copy(requests[id].second, std::back_inserter(partitions));
      may_take_over = may_take_over || is_waiting_for_group(shard);
    });
  }
  if (partitions.empty()) return;
  const GroupSnapshot group_state = fetch_group_state(std::move(partitions));
  if (may_take_over) owner_check_.check_writers(group_state.offsets);

  std::array<Shard::Mirror, 2> pending_offsets;
  bool standby = false;
  for (const auto& [id, request] : requests) {
    context_.dispatcher.update_shard(id, [&, &request = request](Shard& shard) {
      const bool is_current = shard.get_term() == request.first && shard.get_group_partitions() == request.second;
      const bool had_group = shard.get_lifecycle_state().owns_group();
      if (is_current) shard.observe(group_state);
      if (had_group && shard.get_lifecycle_state().group_conflict) on_conflict_.notify();
      standby = standby || shard.get_lifecycle_state().standby;
      if (!is_current) return;

      const Shard::Mirror mirror = shard.get_mirrored_offsets();
      Shard::Mirror& batch = pending_offsets[mirror.is_final ? 1 : 0];
      batch.writer = mirror.writer;
      for (const auto& [partition, offset] : mirror.offsets) {
        const auto stored = group_state.offsets.find(partition);
        if (renew || stored == group_state.offsets.end() ||
            stored->second != broker::GroupOffset{offset, mirror.writer}) {
          batch.offsets[partition] = offset;
        }
      }
    });
  }
  log_standby(standby, group_state.member_count);
  broker::Backend& backend = context_.node.backend;
  if (!pending_offsets[0].offsets.empty())
    backend.commit_group_offsets(context_.options.group, pending_offsets[0].offsets, pending_offsets[0].writer);
  if (!pending_offsets[1].offsets.empty())
    backend.commit_final_group_offsets(context_.options.group, pending_offsets[1].offsets, pending_offsets[1].writer);
  failing_ = false;
}

void GroupMirror::log_standby(bool standby, int members) {
  const auto has_members = standby ? std::optional{members > 0} : std::nullopt;
  if (std::exchange(had_members_, has_members) == has_members) return;
  const core::Logger& log = context_.node.log;
  const std::string& group = context_.options.group;
  if (!standby) {
    log.info("{}: takes over from the group {}", context_.id.text(), group);
  } else if (members > 0) {
    log.info("{}: stands by while the group {} has members", context_.id.text(), group);
  } else {
    log.info("{}: the group {} has no members, and is taken over once it has been idle for {} (the standby option)",
             context_.id.text(), group, core::format_duration(context_.options.standby));
  }
}

void GroupMirror::run_with_error_handling(const std::function<void()>& work) {
  try {
    work();
  } catch (const BrokerError& error) {
    if (failing_.exchange(true)) return;
    context_.node.log.warning("{}: cannot watch the group {} or keep its offsets up to date, and keeps trying: {}",
                              context_.id.text(), context_.options.group, error.what());
  } catch (const Error&) {
    context_.node.stop_with_error(std::current_exception());
  }
}

}  // namespace layby::subscription
