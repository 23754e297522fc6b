#pragma once

#include "layby/ledger.hpp"
#include "ledger/wire_names.hpp"

// The stored fields of the public types. The wire names are the JSON format, and the order is the packed format.
// tests/fixtures/messages-1.jsonl holds every name.
namespace layby {

// clang-format off
LAYBY_WIRE_ENUM(Status,
    wire::Enumerator<Status::scheduled, "scheduled">,
    wire::Enumerator<Status::exhausted, "exhausted">,
    wire::Enumerator<Status::unrecoverable, "unrecoverable">,
    wire::Enumerator<Status::draining, "draining">)
LAYBY_WIRE_ENUM(Outcome,
    wire::Enumerator<Outcome::resolved, "resolved">,
    wire::Enumerator<Outcome::retried, "retried">,
    wire::Enumerator<Outcome::skipped, "skipped">,
    wire::Enumerator<Outcome::not_parked, "not_parked">,
    wire::Enumerator<Outcome::unknown, "unknown">,
    wire::Enumerator<Outcome::erased, "erased">,
    wire::Enumerator<Outcome::exported, "exported">)
LAYBY_WIRE_ENUM(Stage,
    wire::Enumerator<Stage::standby, "standby">,
    wire::Enumerator<Stage::retiring, "retiring">,
    wire::Enumerator<Stage::retired, "retired">)
LAYBY_WIRE_ENUM(Action::Kind,
    wire::Enumerator<Action::Kind::retry, "retry">,
    wire::Enumerator<Action::Kind::skip, "skip">,
    wire::Enumerator<Action::Kind::skip_all, "skip_all">,
    wire::Enumerator<Action::Kind::mark_recoverable, "mark_recoverable">,
    wire::Enumerator<Action::Kind::mark_unrecoverable, "mark_unrecoverable">,
    wire::Enumerator<Action::Kind::set_retry_spec, "set_retry_spec">,
    wire::Enumerator<Action::Kind::replace, "replace">,
    wire::Enumerator<Action::Kind::erase_held, "erase_held">,
    wire::Enumerator<Action::Kind::pause, "pause">,
    wire::Enumerator<Action::Kind::resume, "resume">,
    wire::Enumerator<Action::Kind::accept_gap, "accept_gap">,
    wire::Enumerator<Action::Kind::erase, "erase">,
    wire::Enumerator<Action::Kind::import, "import">,
    wire::Enumerator<Action::Kind::seek, "seek">,
    wire::Enumerator<Action::Kind::stop_intake, "stop_intake">,
    wire::Enumerator<Action::Kind::retire, "retire">)
LAYBY_WIRE_ENUM(Answer::Result,
    wire::Enumerator<Answer::Result::done, "done">,
    wire::Enumerator<Answer::Result::failed, "failed">,
    wire::Enumerator<Answer::Result::refused, "refused">,
    wire::Enumerator<Answer::Result::not_parked, "not_parked">)

LAYBY_WIRE_STRUCT(Term,
    wire::Field<&Term::value, "value">)
LAYBY_WIRE_STRUCT(HeaderView,
    wire::Field<&HeaderView::name, "name">,
    wire::Field<&HeaderView::value, "value">)
LAYBY_WIRE_STRUCT(SubscriptionId,
    wire::Field<&SubscriptionId::service, "service">,
    wire::Field<&SubscriptionId::name, "name">)
LAYBY_WIRE_STRUCT(Parking,
    wire::Field<&Parking::ledger, "ledger">,
    wire::Field<&Parking::shard, "shard">,
    wire::Field<&Parking::number, "number">)
LAYBY_WIRE_STRUCT(Stamp,
    wire::Field<&Stamp::term, "term">,
    wire::Field<&Stamp::sequence, "sequence">)
LAYBY_WIRE_STRUCT(RetrySpec,
    wire::Field<&RetrySpec::max_retries, "max_retries">,
    wire::Field<&RetrySpec::backoff, "backoff">,
    wire::Field<&RetrySpec::max_backoff, "max_backoff">)
LAYBY_WIRE_STRUCT(Cause,
    wire::Field<&Cause::text, "text">,
    wire::Field<&Cause::named, "named">)
LAYBY_WIRE_STRUCT(SlowKey,
    wire::Field<&SlowKey::ref, "ref">,
    wire::Field<&SlowKey::partition, "partition">,
    wire::Field<&SlowKey::offset, "offset">,
    wire::Field<&SlowKey::record_count, "record_count">)
LAYBY_WIRE_STRUCT(ParkedView,
    wire::Field<&ParkedView::subscription, "subscription">,
    wire::Field<&ParkedView::ref, "ref">,
    wire::Field<&ParkedView::status, "status">,
    wire::Field<&ParkedView::first_reason, "first_reason">,
    wire::Field<&ParkedView::reason, "reason">,
    wire::Field<&ParkedView::failed_at, "failed_at">,
    wire::Field<&ParkedView::last_failed_at, "last_failed_at">,
    wire::Field<&ParkedView::next_retry_at, "next_retry_at">,
    wire::Field<&ParkedView::retries, "retries">,
    wire::Field<&ParkedView::retry_spec, "retry_spec">,
    wire::Field<&ParkedView::head, "head">,
    wire::Field<&ParkedView::tail, "tail">,
    wire::Field<&ParkedView::partition, "partition">,
    wire::Field<&ParkedView::offset, "offset">,
    wire::Field<&ParkedView::stamp, "stamp">,
    wire::Field<&ParkedView::replaced, "replaced">,
    wire::OptionalField<&ParkedView::first_cause, "first_cause">,
    wire::OptionalField<&ParkedView::cause, "cause">)
LAYBY_WIRE_STRUCT(Resolution,
    wire::Field<&Resolution::subscription, "subscription">,
    wire::Field<&Resolution::ref, "ref">,
    wire::Field<&Resolution::outcome, "outcome">,
    wire::Field<&Resolution::failed_at, "failed_at">,
    wire::Field<&Resolution::resolved_at, "resolved_at">,
    wire::Field<&Resolution::reason, "reason">,
    wire::Field<&Resolution::retries, "retries">,
    wire::Field<&Resolution::stamp, "stamp">,
    wire::OptionalField<&Resolution::cause, "cause">)
LAYBY_WIRE_STRUCT(Parcel,
    wire::Field<&Parcel::name, "name">,
    wire::Field<&Parcel::from, "from">,
    wire::Field<&Parcel::to, "to">,
    wire::Field<&Parcel::size, "size">,
    wire::Field<&Parcel::digest, "digest">)
LAYBY_WIRE_STRUCT(Erasure,
    wire::Field<&Erasure::key, "key">,
    wire::Field<&Erasure::archive_end, "archive_end">,
    wire::OptionalField<&Erasure::entry, "entry">)
LAYBY_WIRE_STRUCT(Move,
    wire::Field<&Move::topic, "topic">,
    wire::Field<&Move::partition, "partition">,
    wire::Field<&Move::to, "to">,
    wire::Field<&Move::group, "group">)
LAYBY_WIRE_STRUCT(Previewed,
    wire::Field<&Previewed::shards, "shards">,
    wire::Field<&Previewed::moves, "moves">,
    wire::Field<&Previewed::exported_to, "exported_to">)
LAYBY_WIRE_STRUCT(Action,
    wire::Field<&Action::id, "id">,
    wire::Field<&Action::kind, "kind">,
    wire::Field<&Action::subscription, "subscription">,
    wire::Field<&Action::ref, "ref">,
    wire::Field<&Action::head, "head">,
    wire::Field<&Action::tail, "tail">,
    wire::Field<&Action::retry_spec, "retry_spec">,
    wire::Field<&Action::by, "by">,
    wire::Field<&Action::note, "note">,
    wire::Field<&Action::parcel, "parcel">,
    wire::Field<&Action::erasure, "erasure">,
    wire::Field<&Action::shard, "shard">,
    wire::Field<&Action::previewed, "previewed">)
LAYBY_WIRE_STRUCT(Answer,
    wire::Field<&Answer::action, "action">,
    wire::Field<&Answer::subscription, "subscription">,
    wire::Field<&Answer::shard, "shard">,
    wire::Field<&Answer::ref, "ref">,
    wire::Field<&Answer::result, "result">,
    wire::Field<&Answer::detail, "detail">,
    wire::Field<&Answer::at, "at">,
    wire::Field<&Answer::stamp, "stamp">,
    wire::Field<&Answer::erased, "erased">,
    wire::OptionalField<&Answer::cause, "cause">)
LAYBY_WIRE_STRUCT(ShardSummary,
    wire::Field<&ShardSummary::subscription, "subscription">,
    wire::Field<&ShardSummary::ledger, "ledger">,
    wire::Field<&ShardSummary::shard, "shard">,
    wire::Field<&ShardSummary::shards, "shards">,
    wire::Field<&ShardSummary::owner, "owner">,
    wire::Field<&ShardSummary::stamp, "stamp">,
    wire::Field<&ShardSummary::entries, "entries">,
    wire::Field<&ShardSummary::held, "held">,
    wire::Field<&ShardSummary::digest, "digest">,
    wire::Field<&ShardSummary::undelivered, "undelivered">,
    wire::Field<&ShardSummary::lag, "lag">,
    wire::Field<&ShardSummary::paused, "paused">,
    wire::Field<&ShardSummary::outage, "outage">,
    wire::Field<&ShardSummary::problem, "problem">,
    wire::Field<&ShardSummary::interval, "interval">,
    wire::Field<&ShardSummary::stage, "stage">,
    wire::OptionalField<&ShardSummary::outage_detail, "outage_detail">,
    wire::OptionalField<&ShardSummary::stopped, "stopped">,
    wire::OptionalField<&ShardSummary::throttling, "throttling">,
    wire::OptionalField<&ShardSummary::slow_keys, "slow_keys">)
// clang-format on

}  // namespace layby
