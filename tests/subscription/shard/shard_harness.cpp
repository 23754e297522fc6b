#include "subscription/shard/shard_harness.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/ids.hpp"
#include "ledger/chunks.hpp"
#include "ledger/messages.hpp"
#include "subscription/repartition/ranking.hpp"

namespace layby::subscription {
namespace {

SubscriptionId get_subscription_id() { return {"shop", "default"}; }

struct CopiedBatch : broker::Batch {
  std::vector<Record> copies;
};

}  // namespace

ShardHarness::ShardHarness(Subscription options, Limits limits, int partitions)
    : options(std::move(options)), limits(limits), source(partitions) {
  state.apply_record(ledger::manifest_key, ledger::encode(ledger::Manifest{.uuid = "uuid", .shard_count = 1}));
  state.apply_record(ledger::checkpoint_key,
                     ledger::encode(ledger::Checkpoint{.topics = {{"orders", topic_id, partitions}}}));
  take_over();
}

void ShardHarness::produce(std::optional<std::string> key, std::string value, Partition partition) {
  auto& records = source[partition];
  records.push_back({.key = std::move(key), .value = std::move(value), .offset = std::ssize(records)});
}

void ShardHarness::observe_source() {
  advance_time(Duration{1});
  const int partitions = static_cast<int>(source.size());
  TopicMetadata facts{.name = "orders",
                      .requested_at = clock.now(),
                      .commands_end = std::ssize(commands),
                      .info = broker::TopicInfo{topic_id, partitions}};
  for (Partition partition = 0; partition < partitions; ++partition) {
    facts.bounds[partition] = {source_start[partition], std::ssize(source[partition])};
  }
  shard->observe(facts);
}

void ShardHarness::take_over(bool loads_held_records) {
  shard.reset();
  ++term_.value;
  shard = std::make_unique<Shard>(ShardSetup{.id = get_subscription_id(),
                                             .options = options,
                                             .term = term_,
                                             .leadership_lost = deposed.get_token(),
                                             .clock = &clock,
                                             .suspect_lock = &suspect_lock_,
                                             .seed = static_cast<std::uint64_t>(term_.value),
                                             .limits = limits},
                                  state, *state.checkpoint());
  observe_source();
  commit();

  unloaded_.clear();
  ledger::ChunkAssembler joiner;
  for (const auto& [key, chunk] : compacts ? decltype(held_log_){held.begin(), held.end()} : held_log_) {
    const ledger::ChunkKey parsed = ledger::parse_chunk_key(key);
    if (auto bytes = joiner.add_chunk(parsed, chunk))
      unloaded_.emplace_back(ledger::parse_held_name(parsed.name), *bytes);
  }
  while (loads_held_records && load_next_held_record()) {
  }
  apply_commands();
}

void ShardHarness::apply_commands() {
  for (Offset offset = shard->get_next_command(); offset < std::ssize(commands); ++offset) {
    const Action& action = commands[offset];
    const auto parcel = action.parcel ? parcels.find(action.parcel->name) : parcels.end();
    shard->apply_action(action, offset, parcel != parcels.end() ? std::optional{parcel->second} : std::nullopt);
  }
}

bool ShardHarness::load_next_held_record() {
  if (unloaded_.empty()) {
    shard->finish_loading();
    return false;
  }
  shard->load_held_record(unloaded_.front().first, unloaded_.front().second);
  unloaded_.pop_front();
  return true;
}

void ShardHarness::publish_pending_keys() {
  const RepartitionTarget target = shard->get_repartition_targets().at(0);
  const ledger::Repartition& repartition = shard->get_partitions().find_gate(target.topic)->get_state();
  std::vector<std::vector<PendingRecord>> pending(source.size());
  std::vector<PartitionScan> scans;
  for (Partition partition = 0; partition < std::ssize(source); ++partition) {
    for (const Record& record : source[partition]) {
      if (!record.key) continue;
      const RecordView view{.offset = record.offset, .timestamp = record.timestamp.value_or(Time{}), .key = record.key};
      pending[partition].push_back({hash_record_key(*record.key), rank_record(repartition, partition, view)});
    }
    scans.push_back({.records = pending[partition], .verified_end = std::ssize(source[partition])});
  }
  shard->apply_pending_keys(target, std::make_shared<PendingKeys>(1, std::vector<KeyHead>{}, scans));
}

bool ShardHarness::feed_sources() {
  if (shard->get_partitions().is_repartitioning()) publish_pending_keys();
  bool fed = false;
  for (std::size_t index = 0; index < shard->get_partitions().size(); ++index) {
    PartitionReader& input = shard->get_partitions().get_source(index);
    const auto& records = source[input.get_origin().partition];
    if (!input.needs_batch() || input.get_cursor_offset() == std::ssize(records)) continue;
    if (input.get_cursor_offset() < source_start[input.get_origin().partition] ||
        input.get_cursor_offset() > std::ssize(records)) {
      shard->get_partitions().record_read_error(index, "out of range", clock.now());
      continue;
    }
    const auto batch = std::make_shared<CopiedBatch>();
    batch->next_offset = std::min(std::ssize(records), input.get_cursor_offset() + static_cast<Offset>(batch_size));
    batch->copies.assign(records.begin() + input.get_cursor_offset(), records.begin() + batch->next_offset);
    for (const Record& copy : batch->copies)
      batch->records.push_back(
          {.offset = copy.offset, .timestamp = copy.timestamp.value_or(Time{}), .key = copy.key, .value = copy.value});
    input.set_batch(batch);
    fed = true;
  }
  return fed;
}

std::optional<Call> ShardHarness::start_next_call() {
  std::optional<Call> call;
  feed_sources();
  while (!call && (shard->start_next_call(call) != Shard::Step::idle || feed_sources())) {
  }
  return call;
}

void ShardHarness::store_commit(const Commit& commit) {
  const ledger::Topics topics{{}, get_subscription_id()};
  for (const Record& record : commit.records) {
    if (record.topic == topics.ledger()) {
      state.apply_record(*record.key, record.value, ledger::find_extensions(record));
      if (!record.value || !record.key->starts_with(ledger::outbox_prefix)) continue;
      const auto body = ledger::decode_message(*record.value).body;
      if (const auto* answer = std::get_if<Answer>(&body)) answers.push_back(*answer);
      if (const auto* resolution = std::get_if<Resolution>(&body)) resolutions.push_back(*resolution);
    } else if (record.topic == topics.archive()) {
      archive.push_back(*record.value);
    } else if (record.topic == topics.parcels()) {
      parcels.erase(std::string{ledger::parse_chunk_key(*record.key).name});
    } else if (record.topic != topics.held()) {
      emitted.push_back(record);
    } else if (record.value) {
      held[*record.key] = *record.value;
      if (!compacts) held_log_.emplace_back(*record.key, *record.value);
    } else if (held.erase(*record.key) == 0) {
      throw std::logic_error("tombstone for a held record that does not exist: key=" + *record.key);
    }
  }
}

void ShardHarness::commit() {
  const Commit commit = shard->begin_commit();
  store_commit(commit);
  shard->finish_commit(commit);
}

void ShardHarness::run_until_idle(const HandlerFunction& handler) {
  while (true) {
    if (const auto call = start_next_call()) {
      finish_call(*call, handler(call->delivery));
    } else if (shard->get_commit_urgency() != Shard::Urgency::none) {
      commit();
    } else {
      return;
    }
  }
}

void ShardHarness::run_for(Duration duration, const HandlerFunction& handler) {
  const Time end = clock.now() + duration;
  for (run_until_idle(handler); clock.now() < end; run_until_idle(handler))
    advance_time(std::min(shard->get_next_tick(), end) - clock.now());
}

void ShardHarness::advance_time(Duration duration) {
  clock.advance(duration);
  std::vector<CallTicket> timed_out;
  shard->tick(timed_out);
}

std::vector<ParkedView> ShardHarness::list_parked() const {
  std::vector<ParkedView> views;
  for (const auto& [number, bytes] : state.entries()) {
    views.push_back(ledger::to_view(ledger::decode_entry(bytes), get_subscription_id(), shard->get_parking(number)));
  }
  return views;
}

ParkedView ShardHarness::get_parked(const std::string& key) const {
  for (const ParkedView& view : list_parked()) {
    if (view.ref.key == key) return view;
  }
  throw std::logic_error(key + " is not parked");
}

Action ShardHarness::make_action(Action::Kind kind, const ParkedView& view) {
  Action action{.id = core::generate_uuid(),
                .kind = kind,
                .subscription = get_subscription_id(),
                .head = view.head,
                .tail = view.tail,
                .by = "operator"};
  if (view.ref.parking) action.ref = view.ref;
  return action;
}

Action ShardHarness::make_subscription_action(Action::Kind kind, std::vector<Move> moves) const {
  Action action = make_action(kind, {});
  if (kind == Action::Kind::seek || kind == Action::Kind::retire) {
    action.previewed =
        Previewed{{ledger::compute_state_digest("uuid", *state.checkpoint(), state.digest())}, std::move(moves)};
  }
  return action;
}

Parcel ShardHarness::store_parcel(const std::string& payload) {
  return {.name = parcels.emplace(core::generate_uuid(), payload).first->first, .size = payload.size()};
}

void ShardHarness::send_action(const Action& action) {
  commands.push_back(action);
  apply_commands();
}

std::optional<Answer> ShardHarness::execute_action(const Action& action, const HandlerFunction& handler) {
  send_action(action);
  run_until_idle(handler);
  return find_answer(action);
}

std::optional<Answer> ShardHarness::find_answer(const Action& action) const {
  const auto latest =
      std::find_if(answers.rbegin(), answers.rend(), [&](const Answer& answer) { return answer.action == action.id; });
  return latest == answers.rend() ? std::nullopt : std::optional{*latest};
}

}  // namespace layby::subscription
