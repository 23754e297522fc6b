// Skipped and replaced records.

#include <algorithm>
#include <format>

#include <boost/json/parse.hpp>

#include "core/ids.hpp"
#include "core/key_text.hpp"
#include "core/millis.hpp"
#include "core/number.hpp"
#include "core/time.hpp"
#include "ledger/entry_id.hpp"
#include "ledger/formats.hpp"
#include "ops/api/json.hpp"
#include "ops/api/responses/records.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"
#include "ops/readers/archive_reader.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;
using Order = ArchiveReader::Order;

constexpr std::uint64_t max_page_bytes = 4 * 1024 * 1024;

/// A fully named subscription is not looked up, because it may have expired from the view.
std::vector<SubscriptionId> select_subscriptions(const Query& query, const View& view) {
  const auto service = query.get_text("service");
  const auto name = query.get_text("subscription");
  if (service) core::check_name("service", *service);
  if (name) core::check_name("subscription", *name);
  if (service && name) return {{*service, *name}};
  std::vector<SubscriptionId> subscriptions;
  for (const SubscriptionId& id : view.get_shard_table().list_subscriptions()) {
    if (service.value_or(id.service) == id.service && name.value_or(id.name) == id.name) subscriptions.push_back(id);
  }
  return subscriptions;
}

ArchiveFilter parse_archive_filter(const Query& query, const View& view) {
  ArchiveFilter filter{.subscriptions = select_subscriptions(query, view),
                       .topic = query.get_text("topic"),
                       .key = query.get_key(),
                       .cause = query.get_text("cause"),
                       .by = query.get_text("by"),
                       .accepts_key_text = query.get_text("key").has_value()};
  if (filter.cause && filter.cause != "skipped" && filter.cause != "replaced") {
    throw ConfigError("an archived record's cause is skipped or replaced");
  }
  if (const auto entry = query.get_text("entry")) filter.entry = EntryVersion::parse(*entry).entry;
  if (const auto entry = filter.entry ? view.find_entry(*filter.entry) : std::nullopt) {
    filter.entry_alias = ledger::get_id_alias(*filter.entry, entry->view.subscription, entry->view.ref);
  }
  if (const auto since = query.get_text("since")) filter.since = core::parse_time(*since);
  if (const auto until = query.get_text("until")) filter.until = core::parse_time(*until);
  return filter;
}

/// AT.OFFSET.SERVICE/SUBSCRIPTION
std::string format_cursor(const ArchiveLocation& location) {
  return std::format("{}.{}.{}", core::to_millis(location.at), location.offsets.start, location.subscription);
}

ArchiveLocation parse_cursor(std::string_view cursor) {
  const auto take_number = [&] {
    const auto number = core::consume_number<std::int64_t>(cursor);
    if (!number || !cursor.starts_with('.')) throw ConfigError("'after' must be the 'next' of an earlier page");
    cursor.remove_prefix(1);
    return *number;
  };
  const Time at{Duration{take_number()}};
  const Offset offset = take_number();
  return {.at = at, .subscription = std::string{cursor}, .offsets = {offset, offset}};
}

responses::ArchivedRecord make_archived_record(const ArchiveLocation& location, const std::string& stored,
                                               bool with_payload, Visibility visibility) {
  json::object fields = std::move(json::parse(stored).as_object());
  responses::ArchivedRecord record{
      responses::from_json<responses::RecordFields>(std::move(fields.at("record").as_object()))};
  if (record.value && record.value->content) record.value_bytes = record.value->content->size();
  if (!with_payload) {
    record.value.reset();
    record.headers.reset();
  }
  const std::size_t slash = location.subscription.find('/');
  record.subscription = {location.subscription.substr(0, slash), location.subscription.substr(slash + 1)};
  record.entry_id = get_text_field(fields, "id");
  record.cause = get_text_field(fields, "cause");
  record.operator_name = get_text_field(fields, "by");
  record.note = get_text_field(fields, "note");
  record.action_id = get_text_field(fields, "action");
  const auto failure_cause =
      fields.contains("failure_cause") ? std::optional{Cause{get_text_field(fields, "failure_cause")}} : std::nullopt;
  record.reason = get_visible_reason(get_text_field(fields, "reason"), failure_cause, visibility);
  if (record.key.content) record.key_text = core::format_whole_key(ledger::make_entry_key(*record.key.content));
  record.archived_at = core::format_time(location.at);
  return record;
}

json::object list_archive_page(const RequestContext& call, Order order, bool with_payloads) {
  const Query query{call.target,
                    {"service", "subscription", "topic", "key", "key_base64", "entry", "cause", "by", "since", "until",
                     "limit", "after"}};
  const ArchiveFilter filter = parse_archive_filter(query, call.context.view);
  const auto after = query.get_text("after");
  const auto cursor = after ? std::optional{parse_cursor(*after)} : std::nullopt;
  std::optional<Offset> end;
  for (const SubscriptionId& subscription : filter.subscriptions) {
    end = call.archive_reader.update_index(subscription, call.stop);
    if (!end) throw HttpError(503, std::format("ops is still indexing the archive of {}", subscription.text()));
  }

  const std::vector<ArchiveLocation> locations =
      call.archive_reader.find_locations(filter, order, cursor, query.get_limit() + 1);
  std::size_t count = 0;
  for (std::uint64_t bytes = 0;
       count < std::min<std::size_t>(locations.size(), query.get_limit()) && bytes < max_page_bytes;) {
    bytes += locations[count++].size;
  }
  const std::vector<std::string> stored =
      call.archive_reader.read_records(std::span{locations}.first(count), call.stop);

  responses::ArchivePage response;
  for (std::size_t i = 0; i < count; ++i) {
    if (stored[i].empty()) continue;
    response.items.push_back(make_archived_record(locations[i], stored[i], with_payloads, call.get_visibility()));
  }
  if (count < locations.size()) response.next_cursor = format_cursor(locations[count - 1]);
  if (!after) response.total_count = call.archive_reader.count_records(filter);
  if (filter.subscriptions.size() == 1) response.end_offset = *end;
  return to_json(std::move(response));
}

}  // namespace

RouteResult routes::list_archive(const RequestContext& call) {
  return list_archive_page(call, Order::latest_first, false);
}

RouteResult routes::list_archived_records(const RequestContext& call) {
  return list_archive_page(call, Order::as_archived, true);
}

}  // namespace layby::ops
