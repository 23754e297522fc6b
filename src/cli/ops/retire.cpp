#include "cli/ops/retire.hpp"

#include <algorithm>
#include <format>
#include <print>
#include <set>
#include <thread>

#include <boost/json/serialize.hpp>

#include "cli/io/export_file.hpp"
#include "cli/io/output.hpp"
#include "cli/ops/actions.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/filters.hpp"
#include "cli/ops/previews.hpp"
#include "cli/ops/record_export.hpp"
#include "cli/ops/sender.hpp"
#include "core/join.hpp"
#include "core/text.hpp"
#include "core/time.hpp"

namespace layby::cli {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;
using namespace std::chrono_literals;
using responses::PreviewSummary;

std::string format_offset_table(const PreviewSummary& preview) {
  std::vector<Row> rows{{"TOPIC", "PARTITION", "LEDGER", "GROUP"}};
  for (const responses::PreviewPartition& partition : preview.partitions) {
    rows.push_back({partition.topic, std::to_string(partition.partition), std::to_string(partition.next_offset),
                    format_offset(partition.group_offset)});
  }
  return format_table(rows);
}

std::string format_held_counts(const PreviewSummary& preview) {
  return std::format("{} of {}", format_count(preview.held_count, "held record", "held records"),
                     format_count(preview.parked_count, "parked key", "parked keys"));
}

std::string format_node_start_hint(const PreviewSummary& preview) {
  std::set<std::string> topics;
  for (const responses::PreviewPartition& partition : preview.partitions) topics.insert(partition.topic);
  return std::format(
      "If no node is running, start one: it takes the commands that wait before any record. If the handler is gone, "
      "run `layby pause {}` first, and then, with the service's broker options and --context, `layby run --service {} "
      "--subscription {} --topic {} --group {} --exec 'exit 69'`",
      preview.subscription.text(), preview.subscription.service, preview.subscription.name,
      core::join(topics, " --topic "), quote_shell_word(preview.group));
}

/// Polls `find_obstacle` until it returns nothing or `timeout` has passed, and returns its last result.
std::optional<std::string> wait_until_clear(Duration timeout,
                                            const std::function<std::optional<std::string>()>& find_obstacle) {
  const core::SteadyClock clock;
  const Time start = clock.now();
  for (bool has_printed_wait = false;; std::this_thread::sleep_for(200ms)) {
    auto obstacle = find_obstacle();
    if (!obstacle || clock.now() - start >= timeout) return obstacle;
    if (clock.now() - start >= 3s && !std::exchange(has_printed_wait, true)) {
      std::println(stderr, "waiting: {}", core::escape_control_chars(*obstacle));
    }
  }
}

/// The retirement of one subscription. Every step is idempotent, so a failed command can be run again.
class RetirementWorkflow {
 public:
  RetirementWorkflow(OpsClient& client, const OpsOptions& options, const ActionOptions& action,
                     SubscriptionId subscription, std::optional<fs::path> export_path)
      : client_(client),
        options_(options),
        action_(action),
        subscription_(std::move(subscription)),
        export_path_(std::move(export_path)) {
    refresh_preview();
  }

  [[nodiscard]] bool is_retired() const { return has_stage(Stage::retired); }

  /// Prints the preview, and throws if the subscription cannot be retired. Does not change the subscription.
  void print_and_validate() const {
    if (is_retired()) return std::println(stderr, "{} is retired already.", subscription_.text());
    print_preview(options_, action_, preview_, format_offset_table(preview_));
    require_export_path("nothing was done");
    if (!export_path_) return;
    if (!has_stage(Stage::retiring) && fs::exists(fs::symlink_status(*export_path_))) {
      throw ConfigError(std::format("{} exists: name a new file for the export", export_path_->string()));
    }
    if (!action_.dry_run) const ExportFile writability_probe{*export_path_};
  }

  [[nodiscard]] std::string describe() const {
    return std::format("stop {} for good, {}and leave the group {} to whoever comes next", subscription_.text(),
                       preview_.held_count > 0
                           ? std::format("give up {} once they are in {}, ", format_held_counts(preview_),
                                         core::escape_control_chars(export_path_->string()))
                           : "",
                       core::escape_control_chars(preview_.group));
  }

  void run() {
    if (!is_retired()) {
      if (const auto status = fetch_status(); status && is_unattended(*status)) {
        std::println(stderr, "{} is {}. {}.", subscription_.text(), status->state.get_name(),
                     core::escape_control_chars(format_node_start_hint(preview_)));
      }
      send_step("stop_intake", nullptr);
      wait_until_drained();
    }
    if (!is_retired()) {
      require_export_path("its intake stays stopped until you run this again, or `layby resume`");
      json::value previewed = preview_.previewed;
      if (preview_.held_count > 0) previewed.as_object()["exported_to"] = export_held_records();
      send_step("retire", std::move(previewed));
    }
    print_result();
  }

 private:
  [[nodiscard]] bool has_stage(Stage stage) const { return preview_.stage && *preview_.stage == stage; }

  void refresh_preview() { preview_ = fetch_preview(client_, subscription_, "retirement"); }

  /// Returns nothing if ops does not list the subscription.
  [[nodiscard]] std::optional<responses::SubscriptionOverview> fetch_status() const {
    const auto statuses = client_.get<responses::Overview>({"status"}).subscriptions;
    const auto status = std::ranges::find(statuses, subscription_, &responses::SubscriptionOverview::subscription);
    return status == statuses.end() ? std::nullopt : std::optional{*status};
  }

  void require_export_path(std::string_view consequence) const {
    if (export_path_ || preview_.held_count == 0) return;
    throw Error(std::format("{} has {}: retry or skip them, or add --export FILE; {}", subscription_.text(),
                            format_held_counts(preview_), consequence));
  }

  void send_step(std::string_view kind, json::value previewed) const {
    json::object request = make_action_request(action_);
    request["kind"] = kind;
    if (!previewed.is_null()) request["previewed"] = std::move(previewed);
    if (is_done(send_action(client_, options_, request, {subscription_}))) return;
    throw Error(std::format("{} is not retired yet{}: run this command again. {}", subscription_.text(),
                            kind == "retire" ? ", though some of its shards may be, and then it cannot be resumed" : "",
                            format_node_start_hint(preview_)));
  }

  void wait_until_drained() {
    const auto obstacle = wait_until_clear(options_.timeout, [&]() -> std::optional<std::string> {
      refresh_preview();
      if (preview_.obstacle || preview_.held_count == 0) return preview_.obstacle;
      const auto status = fetch_status();
      if (status && status->held_count == preview_.held_count) return std::nullopt;
      return "the view of ops does not have all held records yet";
    });
    if (!obstacle) return;
    throw Error(
        std::format("{} is not retired yet: {}. Run this command again to continue, or `layby resume` to cancel",
                    subscription_.text(), *obstacle));
  }

  /// Returns the file's absolute path. A shard whose ledger changes during the export refuses to retire.
  [[nodiscard]] std::string export_held_records() const {
    ExportFile file{*export_path_};
    std::uint64_t record_count = 0;
    for_each_entry(client_, {.service = subscription_.text()}, std::nullopt, [&](const responses::EntrySummary& entry) {
      record_count += for_each_held_record(client_, entry, UINT64_MAX, [&](const responses::HeldRecord& record) {
        file.append_line(json::serialize(to_export_json(record)));
      });
    });
    if (record_count != preview_.held_count) {
      throw Error(
          std::format("{} has {}, but {} could be read, so none was discarded: see `layby status`, and run "
                      "this command again",
                      subscription_.text(), format_held_counts(preview_), record_count));
    }
    file.commit();
    const std::string path = core::truncate_utf8(fs::absolute(*export_path_).string(), 4096);
    std::println(stderr, "Exported {} to {}.", format_held_counts(preview_), core::escape_control_chars(path));
    return path;
  }

  void print_result() {
    const auto obstacle = wait_until_clear(options_.timeout, [&] {
      return fetch_status() ? std::optional<std::string>{"ops still lists it"} : std::nullopt;
    });
    refresh_preview();
    options_.json ? print_response(preview_) : write_output(format_offset_table(preview_) + format_cautions(preview_));
    if (obstacle) throw Error(std::format("{} is retired, but {}: see ops's log", subscription_.text(), *obstacle));
  }

  OpsClient& client_;
  const OpsOptions& options_;
  const ActionOptions& action_;
  SubscriptionId subscription_;
  std::optional<fs::path> export_path_;
  PreviewSummary preview_;
};

/// Ops does not list a retired service, so an unlisted SERVICE resolves to SERVICE/default.
std::vector<SubscriptionId> resolve_retirement_targets(OpsClient& client, const std::string& name) {
  const auto overview = client.get<responses::Overview>({"status"});
  const bool is_listed = std::ranges::any_of(
      overview.subscriptions,
      [&](const responses::SubscriptionOverview& status) { return status.subscription.service == name; });
  return resolve_subscriptions(is_listed || name.contains('/') ? name : name + "/default", overview);
}

}  // namespace

void retire_subscriptions(const OpsOptions& options, const ActionOptions& action, const std::string& name,
                          const std::optional<fs::path>& export_path) {
  check_note(action.note);
  if (export_path && (*export_path == "-" || !export_path->has_filename())) {
    throw ConfigError("--export needs a file's name");
  }
  OpsClient client{options};
  const std::vector<SubscriptionId> subscriptions = resolve_retirement_targets(client, name);
  if (export_path && subscriptions.size() > 1) {
    throw ConfigError(
        std::format("an export is of one subscription: name one, such as {}", subscriptions.front().text()));
  }

  std::vector<RetirementWorkflow> workflows;
  std::vector<std::string> descriptions;
  for (const SubscriptionId& subscription : subscriptions) {
    const RetirementWorkflow& workflow = workflows.emplace_back(client, options, action, subscription, export_path);
    workflow.print_and_validate();
    if (!workflow.is_retired()) descriptions.push_back(workflow.describe());
  }
  if (!descriptions.empty() && !confirm_action(action, core::join(descriptions, "; "))) return;
  for (RetirementWorkflow& workflow : workflows) workflow.run();
}

}  // namespace layby::cli
