#include "ops/view/follower.hpp"

#include <optional>
#include <utility>

#include "broker/access_requirements.hpp"
#include "broker/partition_follower.hpp"
#include "core/auto_reset_event.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

broker::Bounds wait_for_bounds(broker::Backend& backend, const broker::TopicPartition& log,
                               const std::stop_token& stop) {
  for (;;) {
    try {
      return backend.get_bounds(log, broker::Isolation::committed);
    } catch (const RefusedError&) {
      throw;
    } catch (const BrokerError&) {
      if (!core::sleep_for(500ms, stop)) return {};
    }
  }
}

void follow_log(broker::Backend& backend, const broker::TopicPartition& log, LogApplier& applier,
                const core::Logger& logger, const std::stop_token& stop) {
  std::optional<Offset> next;
  for (bool is_denial_logged = false; !stop.stop_requested(); core::sleep_for(500ms, stop)) {
    try {
      const broker::Bounds bounds = wait_for_bounds(backend, log, stop);
      const auto reader = backend.create_reader({});
      const auto apply_batch = [&](const broker::Batch& batch) {
        applier.apply_records(batch);
        next = batch.next_offset;
        is_denial_logged = false;
      };
      broker::PartitionFollower{*reader, log, next.value_or(bounds.start)}.follow(apply_batch, stop);
    } catch (const broker::DeniedError& error) {
      if (!std::exchange(is_denial_logged, true))
        logger.error("ops cannot follow its log, and will retry: {}", error.what());
    }
  }
}

}  // namespace layby::ops
