#include "ops/leader/erasure/retired_ledger_erasure.hpp"

#include <limits>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "broker/access_requirements.hpp"
#include "ledger/chunks.hpp"
#include "ledger/extension_header.hpp"
#include "ledger/held.hpp"
#include "ledger/messages.hpp"
#include "ledger/state.hpp"
#include "ledger/topics.hpp"
#include "ops/leader/erasure/scans.hpp"

namespace layby::ops {
namespace {

/// Throws DeniedError.
void check_ledger_writable(broker::Backend& backend, const ledger::Topics& topics) {
  broker::AccessRequirements needs;
  for (const std::string& topic : {topics.ledger(), topics.held()}) {
    needs.add_required(broker::Resource::topic, topic, {broker::Operation::write});
  }
  broker::check_access(backend, needs);
}

/// Whether an undelivered message is about the scope or mentions its key. Ops read them all at the retirement.
bool is_affected(const ErasureScope& scope, OpsMessage message) {
  if (auto* resolution = std::get_if<Resolution>(&message.body)) {
    return scope.matches(resolution->ref) || scope.get_redactor().redact(*resolution);
  }
  auto* answer = std::get_if<Answer>(&message.body);
  return answer != nullptr && answer->ref && (scope.matches(*answer->ref) || scope.get_redactor().redact(*answer));
}

/// Appends the records that erase the scope from one retired shard, and returns the number of held records.
std::uint64_t erase_from_shard(broker::Backend& backend, const ErasureScope& scope, Partition shard,
                               const ledger::State& state, std::vector<Record>& records, const std::stop_token& stop) {
  const ledger::Topics topics{backend.get_names(), scope.get_subscription()};
  const broker::TopicPartition ledger_partition{topics.ledger(), shard};
  std::uint64_t held_count = 0;
  std::set<ledger::SequenceNumber> parkings;
  std::vector<Record> ledger_records;
  for (const auto& [number, bytes] : state.entries()) {
    ledger::Entry entry = ledger::decode_entry(bytes);
    Record record = make_tombstone(ledger_partition, ledger::make_numbered_key(ledger::entry_prefix, number));
    if (scope.matches({entry.topic, entry.key, Parking{state.manifest()->uuid, shard, std::to_underlying(number)}})) {
      parkings.insert(number);
      held_count += entry.tail - entry.head;
    } else if (scope.get_redactor().redact(entry)) {
      record.value = ledger::encode(entry);
      ledger::attach_extensions(record, ledger::encode_extensions(entry));
    } else {
      continue;
    }
    ledger_records.push_back(std::move(record));
  }
  for (const auto& [number, bytes] : state.outbox()) {
    if (!is_affected(scope, ledger::decode_message(bytes))) continue;
    ledger_records.push_back(
        make_tombstone(ledger_partition, ledger::make_numbered_key(ledger::outbox_prefix, number)));
  }

  const broker::TopicPartition held_partition{topics.held(), shard};
  const auto visit_chunk = [&](const RecordView& chunk) {
    if (!chunk.value || !parkings.contains(ledger::parse_held_name(ledger::parse_chunk_key(*chunk.key).name).parking))
      return;
    records.push_back(make_tombstone(held_partition, *chunk.key));
  };
  if (!parkings.empty()) scan_partition(backend, held_partition, visit_chunk, stop);
  // Entries are deleted last, since a leader that restarts the erasure finds the held records through them.
  records.append_range(std::move(ledger_records));
  return held_count;
}

}  // namespace

std::uint64_t plan_retired_ledger_erasure(const Context& context, const ErasureScope& scope, ErasurePlan& plan,
                                          const std::stop_token& stop) {
  if (scope.was_sent() || context.view.get_retired_shards(scope.get_subscription()).empty()) return 0;
  const ledger::Topics topics{context.backend.get_names(), scope.get_subscription()};
  const auto topic = context.backend.find_topic(topics.ledger());
  std::uint64_t held_count = 0;
  std::vector<Record> records;
  for (Partition shard = 0; topic && shard < topic->partition_count; ++shard) {
    const auto state = ledger::read_state(context.backend, {topics.ledger(), shard}, stop);
    // Only its owner may write the ledger of a shard that is not retired.
    if (!state || !state->manifest() || !state->lifecycle().is_retired()) continue;
    held_count += erase_from_shard(context.backend, scope, shard, *state, records, stop);
  }
  if (!records.empty()) check_ledger_writable(context.backend, topics);
  for (Record& record : records) plan.add_records({std::move(record)});
  return held_count;
}

std::vector<Record> make_retired_segment_rolls(const Context& context, const SubscriptionId& subscription) try {
  constexpr ledger::SequenceNumber unused_number{std::numeric_limits<std::int64_t>::max()};
  const ledger::Topics topics{context.backend.get_names(), subscription};
  const std::vector<Shard> shards = context.view.get_retired_shards(subscription);
  if (shards.empty() || !context.view.get_active_shards(subscription).empty()) return {};
  const auto topic = context.backend.find_topic(topics.ledger());
  if (!topic || !context.backend.find_topic(topics.held())) return {};
  check_ledger_writable(context.backend, topics);

  std::vector<Record> records;
  for (Partition shard = 0; shard < topic->partition_count; ++shard) {
    records.push_back(
        make_tombstone({topics.ledger(), shard}, ledger::make_numbered_key(ledger::outbox_prefix, unused_number)));
    ledger::append_tombstones(records, {topics.held(), shard}, ledger::format_held_name({unused_number}), 0);
  }
  return records;
} catch (const RefusedError&) {
  return {};
}

}  // namespace layby::ops
