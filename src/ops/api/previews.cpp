// Previews of a seek and of a retirement.

#include "ops/api/responses/previews.hpp"

#include <format>

#include "core/time.hpp"
#include "ledger/fields.hpp"
#include "ledger/messages.hpp"
#include "ledger/preview/snapshot.hpp"
#include "ops/api/json.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"

namespace layby::ops {
namespace {

SeekTarget parse_seek_target(const std::string& text) try {
  if (text == "earliest") return earliest;
  if (text == "latest") return latest;
  if (text == "group") return the_group;
  if (text == "current") return current;
  if (text == "furthest") return furthest;
  return core::parse_time(text);
} catch (const ConfigError& error) {
  throw ConfigError(
      std::format("where to seek: {}, or else earliest, latest, group, current or furthest", error.what()));
}

responses::PreviewSummary make_preview_summary(const Preview& preview) {
  responses::PreviewSummary summary{.subscription = preview.subscription,
                                    .group = preview.group,
                                    .stage = preview.stage,
                                    .parked_count = preview.parked,
                                    .held_count = preview.held,
                                    .cautions = preview.cautions,
                                    .obstacle = preview.obstacle};
  for (const PartitionPreview& partition : preview.partitions) {
    summary.partitions.push_back({.topic = partition.topic,
                                  .partition = partition.partition,
                                  .next_offset = partition.next,
                                  .unfinished_key_count = partition.unfinished,
                                  .group_offset = partition.group,
                                  .is_group_offset_foreign = partition.foreign,
                                  .target_offset = partition.to,
                                  .repeated_count = partition.repeated,
                                  .passed_over_count = partition.passed_over,
                                  .abandoned_key_count = partition.abandoned,
                                  .parked_count = partition.parked,
                                  .archived_count = partition.archived});
  }
  if (preview.previewed) summary.previewed = ledger::to_json(*preview.previewed);
  return summary;
}

SubscriptionId get_path_subscription(const RequestContext& call) { return {call.target.path[2], call.target.path[3]}; }

}  // namespace

RouteResult routes::preview_seek(const RequestContext& call) {
  const Query query{call.target, {"to", "topic", "repeat_failed"}};
  const std::string repeat_failed = query.get_text("repeat_failed").value_or("false");
  if (repeat_failed != "true" && repeat_failed != "false") throw ConfigError("'repeat_failed' is true or false");
  SeekOptions options{.to = parse_seek_target(query.get_text("to").value_or("")),
                      .repeat_failed = repeat_failed == "true"};
  if (const auto topic = query.get_text("topic")) options.topics = {*topic};
  return to_json(make_preview_summary(
      ledger::preview_seek(call.context.backend, get_path_subscription(call), options, call.stop)));
}

RouteResult routes::preview_retirement(const RequestContext& call) {
  const Query query{call.target, {}};
  return to_json(make_preview_summary(
      ledger::preview_retire(ledger::read_snapshot(call.context.backend, get_path_subscription(call), call.stop))));
}

}  // namespace layby::ops
