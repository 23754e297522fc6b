#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <boost/describe/enum.hpp>

#include "layby/ledger.hpp"
#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

BOOST_DEFINE_ENUM_CLASS(EntryStatus, scheduled, exhausted, unrecoverable, draining, resolved)

struct RetrySchedule : Object {
  int max_retries = 0;
  std::int64_t backoff_ms = 0;
  std::int64_t max_backoff_ms = 0;

  void visit_fields(auto& visit) {
    visit("max_retries", max_retries);
    visit("backoff", backoff_ms);
    visit("max_backoff", max_backoff_ms);
  }
};

struct EntrySummary : Object {
  /// ID[.GENERATION][@HEAD[:TAIL]], which binds an action to this state of the entry.
  std::string versioned_id{};
  std::string entry_id{};
  SubscriptionId subscription{};
  std::string topic{};
  Bytes key{};
  /// The printed form of a non-null `key`.
  Omittable<std::string> key_text{};
  OpenEnum<EntryStatus> status{};
  std::uint64_t held_count = 0;
  int retry_count = 0;
  std::string reason{};
  std::string first_reason{};
  std::string cause_id{};
  Timestamp failed_at{};
  Timestamp last_failed_at{};
  Partition partition = 0;
  /// -1 if the position of the failed record is unknown.
  Offset offset = 0;

  // Only in a resolved entry.
  Omittable<std::string> outcome{};
  Omittable<Timestamp> resolved_at{};

  // Only in an open entry.
  Omittable<std::optional<Timestamp>> next_retry_at{};
  Omittable<std::optional<RetrySchedule>> retry_spec{};
  Omittable<std::uint64_t> head{};
  Omittable<std::uint64_t> tail{};

  [[nodiscard]] bool is_resolved() const { return outcome.has_value(); }

  void visit_fields(auto& visit) {
    visit("id", versioned_id);
    visit("entry", entry_id);
    visit("service", subscription.service);
    visit("subscription", subscription.name);
    visit("topic", topic);
    visit("key", key);
    visit("key_text", key_text);
    visit("status", status);
    visit("held", held_count);
    visit("retries", retry_count);
    visit("reason", reason);
    visit("first_reason", first_reason);
    visit("cause", cause_id);
    visit("failed_at", failed_at);
    visit("last_failed_at", last_failed_at);
    visit("partition", partition);
    visit("offset", offset);
    visit("outcome", outcome);
    visit("resolved_at", resolved_at);
    visit("next_retry_at", next_retry_at);
    visit("retry_spec", retry_spec);
    visit("head", head);
    visit("tail", tail);
  }
};

}  // namespace layby::ops::responses
