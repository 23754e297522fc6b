#include "subscription/commands/command_barrier.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <variant>

#include "broker/scan.hpp"
#include "ledger/messages.hpp"
#include "ledger/transaction_header.hpp"

namespace layby::subscription {
namespace {

bool restricts_delivery(const RecordView& record, Partition shard, int shard_count) {
  using Kind = Action::Kind;
  if (!record.value) return false;
  try {
    const OpsMessage message = ledger::decode_message(*record.value);
    const auto* action = std::get_if<Action>(&message.body);
    if (action == nullptr || std::ranges::count(ledger::get_target_shards(*action, shard_count), shard) == 0)
      return false;
    return action->kind != Kind::retry && action->kind != Kind::resume && action->kind != Kind::mark_recoverable &&
           action->kind != Kind::accept_gap;
  } catch (const FormatError&) {
    // CommandReader logs and skips it.
    return false;
  }
}

}  // namespace

Offset find_command_barrier(const SubscriptionContext& context, Partition shard, const std::stop_token& stop) {
  broker::Backend& backend = context.node.backend;
  const broker::TopicPartition commands{context.topics.commands(), 0};
  // In this order, so that a stable offset below the high watermark is the start of a transaction.
  const Offset high_watermark = backend.get_bounds(commands, broker::Isolation::uncommitted).end;
  const Offset stable_offset = backend.get_bounds(commands, broker::Isolation::committed).end;
  if (stable_offset >= high_watermark) return high_watermark;

  Offset barrier = stable_offset;
  std::optional<std::string> open_writer;
  const auto visit = [&](const RecordView& record) {
    const auto writer = ledger::find_transaction_writer(record);
    if (record.offset == stable_offset) open_writer = writer;
    // A writer has one transaction at a time, so its later records are in the open one too.
    const bool is_uncommitted = record.offset == stable_offset || (writer && writer == open_writer);
    if (!is_uncommitted && restricts_delivery(record, shard, context.manifest.shard_count)) barrier = record.offset + 1;
    return true;
  };
  const auto reader =
      backend.create_reader({.isolation = broker::Isolation::uncommitted, .poll_timeout = Duration{10}});
  return broker::scan(*reader, commands, {stable_offset, high_watermark}, visit, stop) ? barrier : high_watermark;
}

}  // namespace layby::subscription
