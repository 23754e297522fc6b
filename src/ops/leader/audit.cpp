#include "ops/leader/audit.hpp"

#include <algorithm>

#include "ledger/messages.hpp"
#include "ledger/topics.hpp"

namespace layby::ops {

std::unique_ptr<Audit> Audit::read(const Context& context, const ShardId& shard, const std::stop_token& stop) {
  broker::Backend& backend = context.backend;
  auto audit = std::make_unique<Audit>();
  audit->shard_ = shard;
  const std::string topic = ledger::Topics{backend.get_names(), shard.subscription}.ledger();
  const auto topic_info = backend.find_topic(topic);
  if (!topic_info) {
    audit->ledger_status_ = LedgerStatus::missing;
  } else if (shard.shard < 0 || shard.shard >= topic_info->partition_count) {
    audit->ledger_status_ = LedgerStatus::replaced;
  } else {
    auto state = ledger::read_state(backend, {topic, shard.shard}, stop);
    if (!state) return nullptr;
    if (!state->manifest()) {
      audit->ledger_status_ = LedgerStatus::missing;
    } else if (state->manifest()->uuid != shard.ledger) {
      audit->ledger_status_ = LedgerStatus::replaced;
    } else {
      audit->as_of_ = state->checkpoint() ? state->checkpoint()->stamp : Stamp{};
      audit->state_ = std::move(*state);
    }
  }
  audit->next_entry_ = audit->state_.entries().begin();
  for (const auto& [number, bytes] : audit->state_.outbox()) audit->outbox_.push_back(ledger::decode_message(bytes));
  audit->find_absent_entries(context.view);
  audit->required_offset_ = backend.get_bounds(context.topics.commands, broker::Isolation::committed).end;
  return audit;
}

void Audit::find_absent_entries(const View& view) {
  constexpr int page_size = 500;
  EntryPage page;
  do {
    page = view.get_entry_table().list_entries({.shard = shard_}, page.next, page_size);
    for (const Entry& entry : page.entries) {
      const auto& parking = entry.view.ref.parking;
      if (parking && !state_.entries().contains(ledger::SequenceNumber{parking->number}))
        absent_ids_.push_back(entry.id);
    }
  } while (page.next);
}

bool Audit::apply_next(Aggregate& aggregate, int limit) {
  while (apply_one(aggregate)) {
    if (--limit == 0) return false;
  }
  if (ledger_status_ == LedgerStatus::missing) aggregate.shards().mark_ledger_missing(shard_);
  if (state_.lifecycle().is_retired()) aggregate.shards().mark_retired(shard_);
  if (ledger_status_ == LedgerStatus::replaced) aggregate.remove_log_key(get_log_key(shard_));
  return true;
}

// The outbox is applied first, so that only an entry with no resolution there is resolved as UNKNOWN.
bool Audit::apply_one(Aggregate& aggregate) {
  if (!outbox_.empty()) {
    if (const auto* resolution = std::get_if<Resolution>(&outbox_.front().body)) aggregate.handle(*resolution);
    if (const auto* answer = std::get_if<Answer>(&outbox_.front().body)) aggregate.handle(*answer);
    outbox_.pop_front();
  } else if (next_entry_ != state_.entries().end()) {
    const auto [number, bytes] = *next_entry_;
    ++next_entry_;
    const Parking parking{shard_.ledger, shard_.shard, static_cast<std::uint64_t>(number)};
    const ParkedView view = ledger::to_view(ledger::decode_entry(bytes), shard_.subscription, parking);
    state_.lifecycle().is_retired() ? aggregate.entries().mark_exported(view, *as_of_)
                                    : aggregate.entries().mark_present(view, *as_of_);
  } else if (!absent_ids_.empty()) {
    aggregate.entries().mark_absent(absent_ids_.front(), as_of_);
    absent_ids_.pop_front();
  } else {
    return false;
  }
  return true;
}

Auditor::Auditor(const Context& context, std::move_only_function<void()> on_ready)
    : context_(context), on_ready_(std::move(on_ready)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Auditor::request_audit(const ShardId& shard) {
  const core::Lock lock{mutex_};
  if (!std::ranges::contains(queued_shards_, shard)) queued_shards_.push_back(shard);
  condition_.notify_one();
}

std::unique_ptr<Audit> Auditor::take_result() {
  const core::Lock lock{mutex_};
  if (result_) condition_.notify_one();
  return std::move(result_);
}

void Auditor::run(const std::stop_token& stop) {
  core::Lock lock{mutex_};
  while (condition_.wait(lock, stop, [this]() LAYBY_REQUIRES(mutex_) { return !queued_shards_.empty() && !result_; }) &&
         !stop.stop_requested()) {
    const ShardId shard = queued_shards_.front();
    lock.unlock();
    std::unique_ptr<Audit> audit;
    try {
      audit = Audit::read(context_, shard, stop);
    } catch (const Error& error) {
      context_.logger.warning("ops could not check shard {} of {} against its ledger, and will try again: {}",
                              shard.shard, shard.subscription.text(), error.what());
    }
    lock.lock();
    queued_shards_.pop_front();
    result_ = std::move(audit);
    on_ready_();
  }
}

}  // namespace layby::ops
