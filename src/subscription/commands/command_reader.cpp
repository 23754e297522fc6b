#include "subscription/commands/command_reader.hpp"

#include <format>

#include "broker/partition_follower.hpp"
#include "ledger/messages.hpp"
#include "ledger/parcels.hpp"

namespace layby::subscription {

using namespace std::chrono_literals;

CommandReader::CommandReader(const SubscriptionContext& context, broker::Reader& reader, core::AutoResetEvent& wakeup)
    : context_(context), reader_(reader), wakeup_(wakeup), thread_([this](const std::stop_token& stop) {
        context_.run_with_retry("read its commands", stop, [&] {
          try {
            follow_commands(stop);
          } catch (const broker::OutOfRangeError&) {
            skip_expired_commands();
          }
        });
      }) {}

void CommandReader::follow_commands(const std::stop_token& stop) {
  const auto from = register_shards();
  if (!from) {
    wakeup_.wait_for(1h, stop);
    return;
  }
  position_ = *from;
  broker::PartitionFollower follower{reader_, {context_.topics.commands(), 0}, position_, [this] { wakeup_.notify(); }};
  const auto deliver_batch = [&](const broker::Batch& batch) {
    for (const RecordView& record : batch.records) {
      if (const auto action = decode_action(record)) deliver_action(*action, record.offset, stop);
      if (stop.stop_requested()) return;
    }
    advance_shards(batch.next_offset);
    position_ = batch.next_offset;
  };
  while (!stop.stop_requested() && register_shards().value_or(-1) >= position_) {
    if (!follower.poll_batch(deliver_batch)) wakeup_.wait_for(1h, stop);
  }
}

// Returns the lowest of the shards' next command offsets, or none without a shard.
std::optional<Offset> CommandReader::register_shards() {
  std::optional<Offset> min_offset;
  shard_terms_.clear();
  for (const Partition id : context_.dispatcher.get_shard_ids()) {
    context_.dispatcher.read_shard(id, [&](const Shard& shard) {
      shard_terms_[id] = shard.get_term();
      min_offset = std::min(min_offset.value_or(shard.get_next_command()), shard.get_next_command());
    });
  }
  return min_offset;
}

std::optional<Action> CommandReader::decode_action(const RecordView& record) const {
  // A null value is a tombstone written by an erasure.
  if (!record.value) return std::nullopt;
  try {
    OpsMessage message = ledger::decode_message(*record.value);
    Action* action = std::get_if<Action>(&message.body);
    if (action == nullptr || action->subscription != context_.id)
      throw FormatError("the message is not an action on this subscription");
    ledger::validate(*action);
    return std::move(*action);
  } catch (const Error& error) {
    context_.node.log.error("{}: skips offset {} of {}: {}", context_.id.text(), record.offset,
                            context_.topics.commands(), error.what());
    return std::nullopt;
  }
}

void CommandReader::deliver_action(const Action& action, Offset offset, const std::stop_token& stop) {
  for (const Partition id : ledger::get_target_shards(action, context_.manifest.shard_count)) {
    if (!shard_terms_.contains(id)) continue;
    std::optional<std::string> parcel = fetch_parcel(action, id, offset, stop);
    for (bool is_full = true; is_full && !stop.stop_requested();) {
      is_full = false;
      context_.dispatcher.update_shard(id, [&](Shard& shard) {
        if (shard.get_term() != shard_terms_.at(id) || shard.get_next_command() > offset) return;
        is_full = !shard.can_accept_commands();
        if (!is_full) shard.apply_action(action, offset, std::move(parcel));
      });
      if (is_full) core::sleep_for(5ms, stop);
    }
  }
}

std::optional<std::string> CommandReader::fetch_parcel(const Action& action, Partition id, Offset offset,
                                                       const std::stop_token& stop) {
  if (!action.parcel) return std::nullopt;
  bool applied = true;
  context_.dispatcher.read_shard(id, [&](const Shard& shard) { applied = shard.get_next_command() > offset; });
  if (applied) return std::nullopt;
  // Uncommitted, since parcels are in no transaction and must not wait behind a dead owner's.
  if (!parcel_reader_) parcel_reader_ = context_.node.backend.create_reader({broker::Isolation::uncommitted, 10ms});
  return ledger::fetch_payload(*parcel_reader_, context_.topics.parcels(), *action.parcel, stop);
}

void CommandReader::advance_shards(Offset next_offset) const {
  for (const auto& [id, term] : shard_terms_) {
    context_.dispatcher.update_shard(id, [&, term = term](Shard& shard) {
      if (shard.get_term() == term) shard.advance_commands(next_offset);
    });
  }
}

void CommandReader::skip_expired_commands() {
  const auto bounds = context_.node.backend.get_bounds({context_.topics.commands(), 0}, broker::Isolation::uncommitted);
  if (position_ > bounds.end) {
    throw IntegrityError(std::format("{} was read up to offset {} and now ends at {}: the broker lost records",
                                     context_.topics.commands(), position_, bounds.end));
  }
  advance_shards(bounds.start);
}

}  // namespace layby::subscription
