// Routes that list and count entries.

#include "ops/api/responses/entries.hpp"

#include "core/text.hpp"
#include "core/time.hpp"
#include "ops/api/json.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"

namespace layby::ops {
namespace {

using responses::EntryEvent;
using responses::EventKind;

EntryFilter parse_entry_filter(const RequestContext& call, const Query& query) {
  EntryFilter filter = query.get_filter();
  filter.visibility = call.get_visibility();
  call.context.view.get_entry_table().validate_filter(filter);
  return filter;
}

bool is_repeat(const EntryEvent& event, const EntryEvent& later_event) {
  return event.detail == later_event.detail && event.offset == later_event.offset;
}

std::vector<EntryEvent> make_events(const Entry& entry, Visibility visibility) {
  std::vector<EntryEvent> events;
  const auto add_event = [&](EventKind kind, const Failure& failure) {
    events.push_back({.kind = kind,
                      .at = core::format_time(failure.at),
                      .detail = get_visible_reason(failure.reason, failure.cause, visibility),
                      .retry_count = failure.retries,
                      .offset = failure.offset >= 0 ? std::optional{failure.offset} : std::nullopt});
  };
  const ParkedView& view = entry.view;
  if (const auto& end = entry.resolution) {
    const std::string outcome = get_outcome_name(end->outcome);
    add_event(EventKind::resolved,
              {end->resolved_at, outcome, std::max(end->retries, view.retries), -1, Cause{outcome}});
  }
  const bool failed_again = view.last_failed_at != view.failed_at;
  if (failed_again)
    add_event(EventKind::failed, {view.last_failed_at, view.reason, view.retries, view.offset, view.cause});
  for (auto earlier_failure = entry.earlier_failures.rbegin(); earlier_failure != entry.earlier_failures.rend();
       ++earlier_failure) {
    add_event(EventKind::failed, *earlier_failure);
    // Two events with one cause at one record would reveal that their details differ.
    if (visibility == Visibility::causes && events.size() > 1 && is_repeat(events.back(), events[events.size() - 2])) {
      events.pop_back();
    }
  }
  add_event(EventKind::parked,
            {view.failed_at, view.first_reason, 0, failed_again ? -1 : view.offset, view.first_cause});
  return events;
}

}  // namespace

RouteResult routes::list_entries(const RequestContext& call) {
  const Query query = Query::with_filters(call.target, {"limit", "after"});
  const EntryFilter filter = parse_entry_filter(call, query);
  const View& view = call.context.view;
  const EntryPage page = view.get_entry_table().list_entries(filter, query.get_page_cursor(), query.get_limit());
  responses::EntryPage response;
  for (const Entry& entry : page.entries) response.items.push_back(make_entry_summary(entry, call.get_visibility()));
  if (page.next) response.next_cursor = to_text(*page.next);
  if (!query.get_page_cursor())
    response.total_count = page.next ? view.get_entry_table().count_entries(filter) : page.entries.size();
  if (const auto error = call.get_health().error) response.staleness_reason = core::truncate_utf8(*error, 4096);
  return to_json(std::move(response));
}

RouteResult routes::get_entry(const RequestContext& call) {
  const Query query{call.target, {}};
  const Entry entry = call.get_entry();
  responses::EntryDetail response{make_entry_summary(entry, call.get_visibility())};
  for (const ActionRecord& action :
       call.context.view.get_action_table().list_entry_actions(entry.id, ActionTable::max_history_length)) {
    response.history.push_back(make_action_summary(action, call.get_visibility()));
  }
  response.events = make_events(entry, call.get_visibility());
  return to_json(std::move(response));
}

RouteResult routes::list_causes(const RequestContext& call) {
  const Query query = Query::with_filters(call.target, {"limit"});
  responses::CauseList response;
  for (const CauseCount& cause :
       call.context.view.get_entry_table().count_by_cause(parse_entry_filter(call, query), query.get_limit())) {
    response.causes.push_back({.cause_id = cause.id,
                               .subscription = cause.subscription,
                               .entry_count = cause.entries,
                               .held_count = cause.held,
                               .pattern = cause.cause});
  }
  return to_json(std::move(response));
}

RouteResult routes::count_queues(const RequestContext& call) {
  const Query query = Query::with_filters(call.target, {});
  if (query.get_text("status")) throw ConfigError("this route counts every status: omit the parameter 'status'");
  EntryFilter filter = parse_entry_filter(call, query);
  filter.statuses = {Status::scheduled, Status::exhausted, Status::unrecoverable, Status::draining};
  filter.resolved = true;
  auto [open, resolved] = call.context.view.get_entry_table().count_by_status(filter);
  return to_json(responses::QueueCounts{.attention = open[Status::exhausted] + open[Status::unrecoverable],
                                        .scheduled = open[Status::scheduled],
                                        .draining = open[Status::draining],
                                        .resolved = resolved});
}

}  // namespace layby::ops
