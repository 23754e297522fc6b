#include "ops/readers/role_reader.hpp"

#include <vector>

#include "election/coordination_cache.hpp"
#include "ops/readers/indexing.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

RoleReader::RoleReader(const Context& context) : context_(context) {}

RoleReader::~RoleReader() = default;

std::optional<RoleReader::Roles> RoleReader::read_roles(const std::stop_token& stop) {
  const TimedLock lock{mutex_, reader_timeout};
  if (!lock.owns_lock()) return std::nullopt;
  if (context_.clock.now() - read_at_ < 500ms) return roles_;
  try {
    if (!read_to_end(stop)) return std::nullopt;
  } catch (const RefusedError&) {
    cache_.reset();
    throw;
  }
  roles_.clear();
  for (const Role& role : cache_->list_roles()) {
    try {
      roles_.emplace(role, RoleState::fold(role, cache_->get_records(role)));
    } catch (const FormatError& error) {
      context_.logger.debug("ops omits a role whose records do not decode: {}", error.what());
    }
  }
  read_at_ = context_.clock.now();
  return roles_;
}

bool RoleReader::read_to_end(const std::stop_token& stop) {
  if (!cache_ || cache_->has_topic_changed()) {
    cache_ = std::make_unique<election::CoordinationCache>(context_.backend, election::ensure_topic(context_.backend),
                                                           [this] { readable_.notify(); });
  }
  const auto ends = cache_->add_partitions(broker::make_partition_numbers(cache_->partition_count()));
  const Time deadline = context_.clock.now() + reader_timeout;
  for (const auto& [partition, bounds] : ends) {
    while (cache_->get_position(partition) < bounds.end) {
      if (stop.stop_requested() || context_.clock.now() >= deadline) return false;
      if (!cache_->poll()) readable_.wait_for(deadline - context_.clock.now(), stop);
    }
  }
  return true;
}

}  // namespace layby::ops
