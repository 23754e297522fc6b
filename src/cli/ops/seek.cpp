#include "cli/ops/seek.hpp"

#include <algorithm>
#include <format>

#include "cli/ops/actions.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/previews.hpp"
#include "cli/ops/sender.hpp"

namespace layby::cli {
namespace {

using responses::PreviewPartition;
using responses::PreviewSummary;

/// The offset count does not include the records of abandoned keys.
std::string format_passed_over(const PreviewPartition& partition) {
  const std::uint64_t key_count = partition.abandoned_key_count;
  return std::to_string(partition.passed_over_count) +
         (key_count == 0 ? "" : " and " + format_count(key_count, "key", "keys"));
}

std::string format_seek_table(const PreviewSummary& preview) {
  std::vector<Row> rows{{"TOPIC", "PARTITION", "FROM", "TO", "REPEATED", "PASSED OVER", "PARKED", "ARCHIVED", "GROUP"}};
  for (const PreviewPartition& partition : preview.partitions) {
    rows.push_back({partition.topic, std::to_string(partition.partition), std::to_string(partition.next_offset),
                    format_offset(partition.target_offset), std::to_string(partition.repeated_count),
                    format_passed_over(partition), std::to_string(partition.parked_count),
                    std::to_string(partition.archived_count),
                    partition.is_group_offset_foreign ? format_offset(partition.group_offset) : "-"});
  }
  if (std::ranges::none_of(preview.partitions, &PreviewPartition::is_group_offset_foreign)) {
    for (Row& row : rows) row.pop_back();
  }
  return format_table(rows);
}

std::string describe_seek(const std::vector<PreviewSummary>& previews) {
  std::int64_t repeated_count = 0;
  std::int64_t passed_over_count = 0;
  std::uint64_t key_count = 0;
  for (const PreviewSummary& preview : previews) {
    for (const PreviewPartition& partition : preview.partitions) {
      repeated_count += partition.repeated_count;
      passed_over_count += partition.passed_over_count;
      key_count += partition.abandoned_key_count;
    }
  }
  return std::format(
      "make {} deliver up to {} again, and pass over up to {}{}",
      previews.size() == 1 ? previews.front().subscription.text() : std::format("{} subscriptions", previews.size()),
      format_count(repeated_count, "record", "records"), passed_over_count,
      key_count == 0 ? "" : std::format(" and the unfinished ones of {}", format_count(key_count, "key", "keys")));
}

}  // namespace

void seek_subscriptions(const OpsOptions& options, const ActionOptions& action, const std::string& name,
                        const SeekArguments& arguments) {
  boost::json::object request = make_action_request(action);
  http::Fields query{{"to", arguments.target}, {"repeat_failed", arguments.repeat_failed ? "true" : "false"}};
  if (arguments.topic) query.push_back({"topic", *arguments.topic});
  OpsClient client{options};
  const auto overview = client.get<responses::Overview>({"status"});
  const std::vector<SubscriptionId> subscriptions = resolve_subscriptions(name, overview);

  std::vector<PreviewSummary> previews;
  for (const SubscriptionId& subscription : subscriptions) {
    const PreviewSummary& preview = previews.emplace_back(fetch_preview(client, subscription, "seek", query));
    const std::string heading = subscriptions.size() > 1 ? subscription.text() + "\n" : "";
    print_preview(options, action, preview, heading + format_seek_table(preview));
  }
  for (const PreviewSummary& preview : previews) {
    if (preview.obstacle)
      throw Error(std::format("{} was not moved: {}", preview.subscription.text(), *preview.obstacle));
  }
  if (!confirm_action(action, describe_seek(previews))) return;

  for (const PreviewSummary& preview : previews) {
    warn_if_unattended(overview, {preview.subscription.text()});
    request["previewed"] = preview.previewed;
    if (is_done(send_action(client, options, request, {preview.subscription}))) continue;
    throw Error(std::format(
        "not every shard of {} has moved, though some may have. Do not resume it before this command, run again, is "
        "done. It needs a running node",
        preview.subscription.text()));
  }
}

}  // namespace layby::cli
