#pragma once

#include <cstdint>
#include <string_view>

namespace layby::ops {

/// The reason for a record of the ops log. docs/formats.md lists the events of each kind of state.
enum class Event : std::uint8_t {
  /// Written by a later version. The record's state still applies.
  unknown,
  // Entries.
  parked,
  updated,
  resolved,
  reopened,
  // Actions.
  requested,
  refused,
  recovered,
  answered,
  // Shards.
  noticed,
  reported,
  commanded,
  stopped,
  silent,
  lost,
  retired,
  // Jobs and their parts.
  prepared,
  chosen,
  started,
  paced,
  progressed,
  finished,
  cancelled,
  // Buckets, alerts and the cursor.
  counted,
  alerted,
  advanced,
  /// An erasure removed data from the state, which can be an entry, an action, a shard, a job or a part.
  erased,
};

/// The name under which the log stores `event`.
std::string_view get_event_name(Event event);

/// Returns Event::unknown for a `name` that this version does not define.
Event parse_event(std::string_view name);

}  // namespace layby::ops
