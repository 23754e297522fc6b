#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/enum.hpp>

#include "layby/ledger.hpp"
#include "ops/api/responses/actions.hpp"
#include "ops/api/responses/entry_summary.hpp"
#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

/// GET /v1/entries
struct EntryPage : Object {
  std::vector<EntrySummary> items{};
  std::optional<std::string> next_cursor{};
  /// Only on the first page.
  Omittable<std::uint64_t> total_count{};
  /// Why the replica's view may be stale.
  Omittable<std::string> staleness_reason{};

  void visit_fields(auto& visit) {
    visit("entries", items);
    visit("next", next_cursor);
    visit("total", total_count);
    visit("trouble", staleness_reason);
  }
};

BOOST_DEFINE_ENUM_CLASS(EventKind, parked, failed, resolved)

struct EntryEvent : Object {
  OpenEnum<EventKind> kind{};
  Timestamp at{};
  std::string detail{};
  int retry_count = 0;
  std::optional<Offset> offset{};

  void visit_fields(auto& visit) {
    visit("event", kind);
    visit("at", at);
    visit("detail", detail);
    visit("retries", retry_count);
    visit("offset", offset);
  }
};

/// GET /v1/entries/{entry}
struct EntryDetail : EntrySummary {
  std::vector<ActionSummary> history{};
  std::vector<EntryEvent> events{};

  void visit_fields(auto& visit) {
    EntrySummary::visit_fields(visit);
    visit("history", history);
    visit("events", events);
  }
};

struct CauseSummary : Object {
  std::string cause_id{};
  SubscriptionId subscription{};
  std::uint64_t entry_count = 0;
  std::uint64_t held_count = 0;
  std::string pattern{};

  void visit_fields(auto& visit) {
    visit("cause", cause_id);
    visit("service", subscription.service);
    visit("subscription", subscription.name);
    visit("entries", entry_count);
    visit("held", held_count);
    visit("pattern", pattern);
  }
};

/// GET /v1/causes
struct CauseList : Object {
  std::vector<CauseSummary> causes{};

  void visit_fields(auto& visit) { visit("causes", causes); }
};

/// GET /v1/queues
struct QueueCounts : Object {
  std::uint64_t attention = 0;
  std::uint64_t scheduled = 0;
  std::uint64_t draining = 0;
  std::uint64_t resolved = 0;

  void visit_fields(auto& visit) {
    visit("attention", attention);
    visit("scheduled", scheduled);
    visit("draining", draining);
    visit("resolved", resolved);
  }
};

}  // namespace layby::ops::responses
