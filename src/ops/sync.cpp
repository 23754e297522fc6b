#include "ops/sync.hpp"

#include "core/topic_id.hpp"
#include "ops/http_error.hpp"

namespace layby::ops {

Offset request_sync(const Context& context) {
  return context.backend.append(std::vector{to_record(Sync{}, context.topics)}).front();
}

bool is_synced(const Context& context, Offset request_offset) {
  const Cursor cursor = context.view.get_cursor();
  return core::is_same_topic(cursor.topic_id, context.command_topic_id) && cursor.next_offset > request_offset;
}

void wait_for_sync(const Context& context, const std::stop_token& stop) {
  const Offset request_offset = request_sync(context);
  const Time deadline = context.clock.now() + std::chrono::seconds{5};
  for (;;) {
    const Offset position = context.view.get_position();
    if (is_synced(context, request_offset)) return;
    const Duration remaining = deadline - context.clock.now();
    if (remaining <= Duration{} || !context.view.wait_for_position(position + 1, remaining, stop)) {
      throw HttpError(503, "this replica's view did not catch up with the log within 5s: retry the request");
    }
  }
}

}  // namespace layby::ops
