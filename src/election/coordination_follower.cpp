#include "election/coordination_follower.hpp"

#include <algorithm>
#include <vector>

namespace layby::election {

CoordinationFollower::CoordinationFollower(ElectorContext& context)
    : event_(context.follower_event),
      cache_(*context.broker.backend(), ensure_topic(*context.broker.backend()),
             [&context] { context.follower_event.notify(); }) {}

bool CoordinationFollower::poll(std::span<const std::shared_ptr<ElectionDriver>> drivers) {
  // Campaigns start in bursts, and a partition that is opened just after others waits for their long poll to end. So
  // the cursors are opened one call later.
  poll_deferred_ = attach_drivers(drivers) && !poll_deferred_;
  if (poll_deferred_) {
    event_.notify();
    return false;
  }
  const bool advanced = cache_.poll([this](const DecodedRecord& record) {
    for (const auto& [driver, attachment] : attachments_) {
      if (driver->role() == record.key.role) driver->apply_record(record);
    }
  });
  for (auto& [driver, attachment] : attachments_) {
    const Offset position = cache_.get_position(attachment.partition);
    if (position < attachment.catch_up_offset || position == attachment.delivered_position) continue;
    attachment.delivered_position = position;
    driver->advance_position(position);
  }
  return advanced;
}

bool CoordinationFollower::attach_drivers(std::span<const std::shared_ptr<ElectionDriver>> drivers) {
  std::erase_if(attachments_, [&](const auto& entry) { return !std::ranges::contains(drivers, entry.first); });
  std::vector<Partition> partitions;
  for (const auto& driver : drivers) {
    if (!attachments_.contains(driver)) partitions.push_back(cache_.get_partition(driver->role()));
  }
  const broker::PartitionBounds bounds = cache_.add_partitions(partitions);
  for (const auto& driver : drivers) {
    if (attachments_.contains(driver)) continue;
    const Partition partition = cache_.get_partition(driver->role());
    driver->attach(partition, cache_.get_records(driver->role()));
    attachments_.emplace(driver, Attachment{partition, bounds.at(partition).end});
  }
  return !partitions.empty();
}

}  // namespace layby::election
