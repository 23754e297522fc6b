#include "subscription/source/source_cursors.hpp"

#include <string>
#include <utility>

#include "broker/unreadable_record.hpp"

namespace layby::subscription {
namespace {

/// The first records of `whole`, whose bytes it keeps alive.
struct BatchPrefix final : broker::Batch {
  std::shared_ptr<const broker::Batch> whole;
};

}  // namespace

std::optional<std::size_t> SourceCursors::find_fetchable_index(PartitionSet& intake) {
  while (cursors_.size() < intake.size()) cursors_.emplace_back();
  for (std::size_t index = 0; index < cursors_.size(); ++index) {
    const CursorState& state = cursors_[index];
    const PartitionReader& source = intake.get_source(index);
    if (source.needs_batch() && !state.fetching && (state.ready || state.seek_count != source.get_seek_count()))
      return index;
  }
  return std::nullopt;
}

void SourceCursors::fetch_batch(PartitionSet& intake, std::size_t index, std::unique_lock<std::mutex>& lock) {
  CursorState& state = cursors_[index];
  PartitionReader& source = intake.get_source(index);
  const bool needs_reopen = std::exchange(state.seek_count, source.get_seek_count()) != source.get_seek_count();
  const Offset from = source.get_cursor_offset();
  const auto partition = needs_reopen ? broker::TopicPartition{source.get_origin().topic, source.get_origin().partition}
                                      : broker::TopicPartition{};
  auto finished = source.take_finished_batch();
  std::shared_ptr<const broker::Batch> batch;
  std::optional<std::string> read_error;
  std::optional<std::size_t> unreadable_index;
  const broker::TopicInfo topic_info = intake.get_topic_info(index);

  state.fetching = true;
  ++fetch_count_;
  lock.unlock();
  try {
    finished.reset();
    state.ready = false;
    if (needs_reopen) {
      state.cursor.emplace(reader_, partition, from, [this, &state] {
        state.ready = true;
        on_ready_();
      });
    }
    batch = state.cursor->take(topic_info);
    if (batch) {
      state.ready = true;
      unreadable_index = broker::find_unreadable_record(batch->records);
    }
  } catch (const std::exception& error) {
    read_error = error.what();
  }
  lock.lock();
  state.fetching = false;
  --fetch_count_;

  if (state.seek_count != source.get_seek_count()) return;
  if (read_error) {
    intake.record_read_error(index, std::move(*read_error), clock_.now());
    on_read_error_();
  } else if (unreadable_index) {
    pass_readable_prefix(intake, index, std::move(batch), *unreadable_index);
  } else if (batch) {
    source.set_batch(std::move(batch));
  }
}

// The unreadable record is decided once it is first in a batch, so that all records before it have been taken.
void SourceCursors::pass_readable_prefix(PartitionSet& intake, std::size_t index,
                                         std::shared_ptr<const broker::Batch> batch, std::size_t unreadable_index) {
  const RecordView& unreadable = batch->records[unreadable_index];
  if (unreadable_index == 0 && !intake.handle_unreadable_record(index, unreadable, clock_.now()))
    return on_read_error_();

  const auto prefix = std::make_shared<BatchPrefix>();
  prefix->records.assign(batch->records.begin(),
                         batch->records.begin() + static_cast<std::ptrdiff_t>(unreadable_index));
  prefix->next_offset = unreadable_index == 0 ? unreadable.offset + 1 : unreadable.offset;
  prefix->whole = std::move(batch);
  intake.get_source(index).set_batch(prefix);
  // The cursor is past the rest of the batch.
  cursors_[index].seek_count.reset();
}

}  // namespace layby::subscription
