#pragma once

#include "ledger/fields.hpp"
#include "ops/model/model.hpp"

// The stored fields of ops's own types. The wire names are the JSON format.
namespace layby::ops {

// clang-format off
LAYBY_WIRE_ENUM(Alert::Kind,
    wire::Enumerator<Alert::Kind::silent, "silent">,
    wire::Enumerator<Alert::Kind::problem, "problem">,
    wire::Enumerator<Alert::Kind::outage, "outage">,
    wire::Enumerator<Alert::Kind::exhausted, "exhausted">,
    wire::Enumerator<Alert::Kind::rejected, "rejected">,
    wire::Enumerator<Alert::Kind::parked, "parked">,
    wire::Enumerator<Alert::Kind::silent_over, "silent_over">,
    wire::Enumerator<Alert::Kind::problem_over, "problem_over">,
    wire::Enumerator<Alert::Kind::outage_over, "outage_over">,
    wire::Enumerator<Alert::Kind::cleared, "cleared">)
LAYBY_WIRE_ENUM(Job::State,
    wire::Enumerator<Job::State::preparing, "preparing">,
    wire::Enumerator<Job::State::ready, "ready">,
    wire::Enumerator<Job::State::running, "running">,
    wire::Enumerator<Job::State::finished, "finished">,
    wire::Enumerator<Job::State::cancelled, "cancelled">)
LAYBY_WIRE_ENUM(JobCommand::Verb,
    wire::Enumerator<JobCommand::Verb::prepare, "prepare">,
    wire::Enumerator<JobCommand::Verb::start, "start">,
    wire::Enumerator<JobCommand::Verb::pace, "pace">,
    wire::Enumerator<JobCommand::Verb::cancel, "cancel">)

LAYBY_WIRE_STRUCT(Failure,
    wire::Field<&Failure::at, "at">,
    wire::Field<&Failure::reason, "reason">,
    wire::Field<&Failure::retries, "retries">,
    wire::Field<&Failure::offset, "offset">,
    wire::OptionalField<&Failure::cause, "cause">)
LAYBY_WIRE_STRUCT(Entry,
    wire::Field<&Entry::id, "id">,
    wire::Field<&Entry::generation, "stay">,
    wire::Field<&Entry::view, "view">,
    wire::Field<&Entry::resolution, "resolution">,
    wire::Field<&Entry::closed_at, "closed_at">,
    wire::Field<&Entry::earlier_failures, "earlier">)
LAYBY_WIRE_STRUCT(JobPosition,
    wire::Field<&JobPosition::job, "job">,
    wire::Field<&JobPosition::index, "place">)
LAYBY_WIRE_STRUCT(ActionRecord,
    wire::Field<&ActionRecord::id, "id">,
    wire::Field<&ActionRecord::subscription, "subscription">,
    wire::Field<&ActionRecord::entry, "entry">,
    wire::Field<&ActionRecord::generation, "stay">,
    wire::Field<&ActionRecord::request, "request">,
    wire::Field<&ActionRecord::at, "at">,
    wire::Field<&ActionRecord::shard_count, "shards">,
    wire::Field<&ActionRecord::answers, "answers">,
    wire::Field<&ActionRecord::job_position, "sent_by">)
LAYBY_WIRE_STRUCT(Shard,
    wire::Field<&Shard::summary, "summary">,
    wire::Field<&Shard::last_heartbeat_at, "heard_at">,
    wire::Field<&Shard::is_unresponsive, "silent">,
    wire::Field<&Shard::answer, "answer">,
    wire::Field<&Shard::retired, "retired">,
    wire::OptionalField<&Shard::stopped_at, "stopped_at">)
LAYBY_WIRE_STRUCT(Cursor,
    wire::Field<&Cursor::topic_id, "topic_id">,
    wire::Field<&Cursor::next_offset, "next">,
    wire::Field<&Cursor::inherited_end, "inherited">)
LAYBY_WIRE_STRUCT(Alert,
    wire::Field<&Alert::kind, "kind">,
    wire::Field<&Alert::subscription, "subscription">,
    wire::Field<&Alert::count, "count">,
    wire::Field<&Alert::key, "key">,
    wire::Field<&Alert::entry, "entry">,
    wire::Field<&Alert::reason, "reason">)
LAYBY_WIRE_STRUCT(LastAlert,
    wire::Field<&LastAlert::kind, "kind">,
    wire::Field<&LastAlert::subscription, "subscription">,
    wire::Field<&LastAlert::at, "at">,
    wire::Field<&LastAlert::awaits_recovery, "open">)
LAYBY_WIRE_STRUCT(AlertMessage,
    wire::Field<&AlertMessage::id, "id">,
    wire::Field<&AlertMessage::at, "at">,
    wire::Field<&AlertMessage::alerts, "alerts">)
LAYBY_WIRE_STRUCT(AlertState,
    wire::Field<&AlertState::pending_alerts, "news">,
    wire::Field<&AlertState::last_alerts, "marks">,
    wire::Field<&AlertState::outgoing, "outgoing">)
LAYBY_WIRE_STRUCT(Job,
    wire::Field<&Job::id, "id">,
    wire::Field<&Job::kind, "kind">,
    wire::Field<&Job::retry_spec, "retry_spec">,
    wire::Field<&Job::filter, "filter">,
    wire::Field<&Job::ids_digest, "ids_digest">,
    wire::Field<&Job::state, "state">,
    wire::Field<&Job::by, "by">,
    wire::Field<&Job::note, "note">,
    wire::Field<&Job::rate, "rate">,
    wire::Field<&Job::created_at, "created_at">,
    wire::Field<&Job::started_at, "started_at">,
    wire::Field<&Job::ended_at, "ended_at">,
    wire::Field<&Job::cancelled_by, "cancelled_by">,
    wire::Field<&Job::page_cursor, "mark">,
    wire::Field<&Job::subscriptions, "subscriptions">,
    wire::Field<&Job::entry_count, "entries">,
    wire::Field<&Job::record_count, "records">,
    wire::Field<&Job::next_index, "sent">,
    wire::Field<&Job::done_count, "done">,
    wire::Field<&Job::failed_count, "failed">,
    wire::Field<&Job::refused_count, "refused">,
    wire::Field<&Job::not_parked_count, "not_parked">,
    wire::OptionalField<&Job::deferred_count, "deferred">)
LAYBY_WIRE_STRUCT(JobPart,
    wire::Field<&JobPart::job, "job">,
    wire::Field<&JobPart::number, "number">,
    wire::Field<&JobPart::ids, "ids">)
LAYBY_WIRE_STRUCT(JobCommand,
    wire::Field<&JobCommand::verb, "verb">,
    wire::Field<&JobCommand::job, "job">,
    wire::Field<&JobCommand::by, "by">,
    wire::Field<&JobCommand::kind, "kind">,
    wire::Field<&JobCommand::retry_spec, "retry_spec">,
    wire::Field<&JobCommand::filter, "filter">,
    wire::Field<&JobCommand::ids, "ids">,
    wire::Field<&JobCommand::rate, "rate">,
    wire::Field<&JobCommand::note, "note">)
LAYBY_WIRE_STRUCT(Bucket,
    wire::Field<&Bucket::subscription, "subscription">,
    wire::Field<&Bucket::step, "step">,
    wire::Field<&Bucket::start, "start">,
    wire::Field<&Bucket::parked, "parked">,
    wire::Field<&Bucket::resolved, "resolved">)
// clang-format on

}  // namespace layby::ops
