#include "ops/leader/leader.hpp"

#include <algorithm>
#include <format>

#include "core/topic_id.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "ledger/transaction_header.hpp"
#include "ops/leader/erasure/mention_redaction.hpp"

namespace layby::ops {
namespace {

using namespace std::chrono_literals;

// These limits keep a transaction much shorter than a lease.
constexpr int max_batch_records = 2000;
constexpr std::size_t max_batch_bytes = 4 * 1024 * 1024;

constexpr Duration poll_interval = 250ms;
/// The resolution of a job's rate.
constexpr Duration job_poll_interval = 50ms;
/// While commands are queued, a heartbeat may be among them, so shards are monitored only this often.
constexpr Duration busy_monitor_interval = 30s;

/// Input that changed nothing has no effect when the next leader reads it again, so it needs no commit.
bool has_writes(const WriteBatch& batch) {
  return !batch.changes.empty() || !batch.totals.empty() || !batch.removed_keys.empty() || !batch.commands.empty() ||
         !batch.retracted_keys.empty() || !batch.erasure_records.empty();
}

/// Whether `message` is an erasure's copy of an earlier message that the aggregate must not see twice. A new log does
/// need the copy, unless it could reopen a resolved entry of an external ledger.
bool is_redundant_copy(const OpsMessage& message, bool is_inherited) {
  if (message.by != redaction_operator) return false;
  const auto* view = std::get_if<ParkedView>(&message.body);
  return !is_inherited || (view != nullptr && !view->stamp);
}

}  // namespace

Leader::Leader(const Context& context, LogApplier& log_applier, const Tenure& tenure, Duration keep_resolved,
               RefusedCommits& refused_commits)
    : context_(context),
      log_applier_(log_applier),
      tenure_(tenure),
      keep_resolved_(keep_resolved),
      refused_commits_(refused_commits),
      auditor_(context, [this] { wakeup_.notify(); }),
      reader_(context.backend.create_reader({})) {}

void Leader::run() {
  // The high watermark, since a committed read could end before the previous leader's last commit.
  if (!wait_for_view(context_.backend.get_bounds(context_.topics.log, broker::Isolation::uncommitted).end)) return;
  if (context_.alerts != nullptr) alerter_.emplace(context_);
  open_command_cursor();
  if (!alerter_ && context_.view.get_alert_state() != AlertState{}) {
    // Without an alerter, nothing would remove an erased key from the unsent alerts.
    commit({.changes = {{Event::alerted, context_.clock.now(), AlertState{}}}});
  }

  const std::stop_token stop = tenure_.stop_token();
  Time monitored_at = context_.clock.now();
  while (!stop.stop_requested()) {
    const bool is_busy = process_commands();
    const bool is_auditing = !stop.stop_requested() && process_audit();
    const bool is_erasing = !stop.stop_requested() && process_erasure();
    if (!stop.stop_requested() &&
        context_.clock.now() - monitored_at >= (is_busy ? busy_monitor_interval : poll_interval)) {
      monitor_shards();
      monitored_at = context_.clock.now();
    }
    if (!stop.stop_requested()) expire_records();
    if (!stop.stop_requested()) send_alerts();
    if (!is_busy && !is_auditing && !is_erasing && job_load_ != JobRunner::Load::busy) {
      wakeup_.wait_for(job_load_ == JobRunner::Load::idle ? poll_interval : job_poll_interval, stop);
    }
  }
}

bool Leader::wait_for_view(Offset position) const {
  const std::stop_token stop = tenure_.stop_token();
  while (!context_.view.wait_for_position(position, 1h, stop)) {
    if (stop.stop_requested()) return false;
  }
  return true;
}

void Leader::open_command_cursor() {
  const Cursor cursor = context_.view.get_cursor();
  const broker::Bounds bounds = context_.backend.get_bounds(context_.topics.commands, broker::Isolation::committed);
  const bool is_valid =
      core::is_same_topic(cursor.topic_id, context_.command_topic_id) && cursor.next_offset <= bounds.end;
  next_offset_ = std::max(bounds.start, is_valid ? cursor.next_offset : 0);
  // No replica accepts a request before the log has a cursor, so those that a new log finds were made under another.
  if (cursor.topic_id.empty()) inherited_end_ = bounds.end;
  if (is_valid) inherited_end_ = cursor.inherited_end;
  command_cursor_ = reader_->open(context_.topics.commands, next_offset_, [this] { wakeup_.notify(); });
}

bool Leader::process_commands() {
  Aggregate aggregate{context_.view, context_.clock.now()};
  const Offset first_offset = next_offset_;
  bool has_sync = false;
  int record_count = 0;
  std::size_t byte_count = 0;
  while (record_count < max_batch_records && byte_count < max_batch_bytes) {
    if (!command_batch_) command_batch_ = command_cursor_->poll();
    if (!command_batch_) break;
    const auto record = std::ranges::lower_bound(command_batch_->records, next_offset_, {}, &RecordView::offset);
    if (record == command_batch_->records.end()) {
      next_offset_ = std::exchange(command_batch_, nullptr)->next_offset;
      continue;
    }
    next_offset_ = record->offset;
    handle_record(aggregate, *record, has_sync);
    ++next_offset_;
    byte_count += record->value.value_or("").size();
    ++record_count;
  }
  job_load_ = job_runner_.run_step(aggregate, router_, context_.clock.now());
  commit(aggregate.get_batch(), has_sync);
  for (const ShardSummary& summary : aggregate.get_batch().heartbeats) {
    const ShardId shard{summary.subscription, summary.ledger, summary.shard};
    shard_monitor_.record_heartbeat(shard, context_.view.get_entry_table().compute_digest(shard) == summary.digest,
                                    context_.clock.now());
  }
  return next_offset_ > first_offset;
}

void Leader::handle_record(Aggregate& aggregate, const RecordView& record, bool& has_sync) try {
  if (!record.value) {
    if (is_inherited()) aggregate.erasures().replay_retraction(record.key.value_or(""));
    return;
  }
  const Command command = decode_command(record);
  has_sync = has_sync || std::holds_alternative<Sync>(command);
  const std::size_t retracted_count = aggregate.get_batch().retracted_keys.size();
  handle_command(aggregate, command);
  // An older node keys its message about an erased entry by the legacy id, which ops no longer has.
  if (aggregate.get_batch().retracted_keys.size() > retracted_count) {
    aggregate.erasures().retract_message(std::string{record.key.value_or("")});
  }
} catch (const FormatError& error) {
  context_.logger.warning("ops ignores offset {} of {}: {}", record.offset, context_.topics.commands.topic,
                          error.what());
}

void Leader::handle_command(Aggregate& aggregate, const Command& command) {
  const auto handle_request = [&](const Request& request) {
    Route route = router_(request.action);
    route.is_inherited = is_inherited();
    aggregate.handle(request, route);
  };
  if (const auto* request = std::get_if<Request>(&command)) {
    handle_request(*request);
  } else if (const auto* job_command = std::get_if<JobCommand>(&command)) {
    // A job of a lost log would select a new set, which no operator has confirmed.
    if (!is_inherited()) aggregate.handle(*job_command);
  } else if (const auto* message = std::get_if<OpsMessage>(&command)) {
    if (is_redundant_copy(*message, is_inherited())) return;
    std::visit(
        [&]<class Body>(const Body& body) {
          if constexpr (std::is_same_v<Body, Action>) {
            handle_request(Request{body});
          } else {
            aggregate.handle(body);
          }
        },
        message->body);
  }
}

bool Leader::process_audit() {
  if (!audit_) audit_ = auditor_.take_result();
  if (!audit_ || next_offset_ < audit_->get_required_offset()) return false;
  Aggregate aggregate{context_.view, context_.clock.now()};
  if (audit_->apply_next(aggregate, max_batch_records)) audit_.reset();
  commit(aggregate.get_batch());
  return true;
}

bool Leader::process_erasure() {
  // The erasures that a new log inherits are repeated only once it has read the tombstones that they left.
  if (is_inherited()) return false;
  const Time now = context_.clock.now();
  Aggregate aggregate{context_.view, now};
  const bool has_more = eraser_.run_step(aggregate, router_, now);
  commit(aggregate.get_batch());
  return has_more;
}

void Leader::monitor_shards() {
  const Time now = context_.clock.now();
  Aggregate aggregate{context_.view, now};
  const std::vector<Shard> shards = context_.view.get_shard_table().list_shards();
  const ShardMonitor::Findings findings =
      shard_monitor_.check_shards(shards, now, lease_monitor_.find_expired_leases(shards));
  for (const ShardId& shard : findings.stopped) aggregate.shards().mark_stopped(shard);
  for (const auto& [shard, last_heartbeat_at] : findings.unresponsive)
    aggregate.shards().mark_unresponsive(shard, last_heartbeat_at);
  for (const ShardId& shard : findings.audits) auditor_.request_audit(shard);
  if (!subscription_finder_) subscription_finder_.emplace(context_, keep_resolved_);
  for (const Shard& shard : subscription_finder_->take_shards()) {
    aggregate.shards().add_discovered_shard(shard);
    auditor_.request_audit(shard.get_id());
  }
  commit(aggregate.get_batch());
}

// This runs however busy the leader is, or the log would grow without bound.
void Leader::expire_records() {
  const Time now = context_.clock.now();
  if (now < next_expiry_at_) return;
  Aggregate aggregate{context_.view, now};
  for (std::string& key : context_.view.get_expiry_scanner().find_expired_keys(now, keep_resolved_, max_batch_records))
    aggregate.remove_log_key(std::move(key));
  for (const Shard& shard : context_.view.get_shard_table().list_shards()) {
    const bool is_expired = shard.is_unresponsive && shard.last_heartbeat_at < now - keep_resolved_;
    if (is_expired && context_.view.get_entry_table().count_entries({.shard = shard.get_id()}) == 0)
      aggregate.remove_log_key(get_log_key(shard.get_id()));
  }
  if (now >= next_deletion_check_at_) {
    next_deletion_check_at_ = now + keep_resolved_ / 10;
    expire_deleted_subscriptions(aggregate, now);
  }
  const bool may_have_more = !aggregate.get_batch().removed_keys.empty();
  next_expiry_at_ = now + (may_have_more ? job_poll_interval : std::min<Duration>(keep_resolved_ / 10, 1min));
  commit(aggregate.get_batch());
}

// A retired subscription's shards are kept while its topics exist, since listings and erasures find its archive by
// them.
void Leader::expire_deleted_subscriptions(Aggregate& aggregate, Time now) const {
  for (const SubscriptionId& id : context_.view.get_shard_table().list_subscriptions()) {
    std::vector<Shard> shards = context_.view.get_retired_shards(id);
    std::erase_if(shards, [&](const Shard& shard) { return shard.last_heartbeat_at >= now - keep_resolved_; });
    const ledger::Topics topics{context_.backend.get_names(), id};
    try {
      if (shards.empty() || context_.backend.find_topic(topics.ledger()) ||
          context_.backend.find_topic(topics.archive()))
        continue;
      for (const Shard& shard : shards) aggregate.remove_log_key(get_log_key(shard.get_id()));
    } catch (const BrokerError& error) {
      context_.logger.debug("the metadata request for the topics of subscription {} failed: {}", id.text(),
                            error.what());
    }
  }
}

void Leader::send_alerts() {
  if (!alerter_ || context_.clock.now() < next_alert_check_at_) return;
  next_alert_check_at_ = context_.clock.now() + poll_interval;
  alerter_->tick();
  commit({});
}

void Leader::commit(const WriteBatch& batch, bool store_cursor) {
  command_router_.clear_routes();
  const auto alerts = alerter_ ? alerter_->observe_changes(batch.changes) : std::nullopt;
  if (!has_writes(batch) && !alerts && !store_cursor) return;
  const Topics& topics = context_.topics;
  std::vector<Record> records = batch.erasure_records;
  for (const Action& action : batch.commands) {
    records.push_back(ledger::to_record({action.id, action.by, action},
                                        ledger::Topics{context_.backend.get_names(), action.subscription}.commands()));
    ledger::attach_transaction_writer(records.back(), topics.role);
  }
  for (const std::string& key : batch.retracted_keys) {
    records.push_back({.topic = topics.commands.topic, .key = key, .partition = topics.commands.partition});
  }
  // The log's records come last, so that their offsets are the last of those that the commit returns.
  std::vector<LogRecord> log_records;
  log_records.reserve(batch.changes.size() + batch.totals.size() + batch.removed_keys.size() + 2);
  const auto add_change = [&](const Change& change) {
    Record record = to_record(change, topics);
    if (const std::size_t size = record.key->size() + record.value->size(); size <= broker::safe_record_bytes) {
      records.push_back(std::move(record));
      log_records.emplace_back(change);
    } else {
      context_.logger.warning("ops drops a change to {}: size={} exceeds the record limit of {} bytes", *record.key,
                              size, broker::safe_record_bytes);
    }
  };
  std::ranges::for_each(batch.changes, add_change);
  for (const auto& [key, total] : batch.totals) add_change(total);
  if (alerts) add_change(*alerts);
  for (const std::string& key : batch.removed_keys) {
    records.push_back({.topic = topics.log.topic, .key = key, .partition = topics.log.partition});
    log_records.emplace_back(key);
  }
  add_change({Event::advanced, context_.clock.now(), Cursor{context_.command_topic_id, next_offset_, inherited_end_}});

  try {
    const std::vector<Offset> offsets = tenure_.commit(records);
    // The next aggregate reads the view, which must therefore include this commit.
    log_applier_.apply_records(log_records, std::span{offsets}.last(log_records.size()));
  } catch (const RefusedError& error) {
    refused_commits_.clear();
    for (const Action& action : batch.commands) {
      refused_commits_[action.id] =
          std::format("the broker refused the commit that held this command: {}", error.what());
    }
    if (!batch.erasure_id.empty()) {
      refused_commits_[batch.erasure_id] = std::format("the broker refused the erasure's tombstones: {}", error.what());
    }
    throw;
  }
}

}  // namespace layby::ops
