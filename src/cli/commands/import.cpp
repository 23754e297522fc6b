#include <format>
#include <memory>
#include <print>

#include "broker/validation.hpp"
#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/io/printing.hpp"
#include "cli/io/progress_bar.hpp"
#include "cli/options/action_options.hpp"
#include "cli/options/broker_options.hpp"
#include "core/ids.hpp"
#include "core/text.hpp"
#include "importer/importer.hpp"
#include "ledger/messages.hpp"

namespace layby::cli {
namespace {

using importer::Importer;
using importer::ImportSummary;

struct ImportCommandOptions {
  BrokerOptions broker;
  importer::ImportOptions import;
  ActionOptions action;
  std::string context = "ops";
  bool skip_unusable = false;
  bool json = false;
};

std::string format_record_count(std::uint64_t count) { return format_count(count, "record", "records"); }

std::uint64_t count_records(const std::map<std::string, ImportSummary::RecordGroup>& categories) {
  std::uint64_t total = 0;
  for (const auto& [name, category] : categories) total += category.count;
  return total;
}

void print_categories(const std::string& heading, const std::map<std::string, ImportSummary::RecordGroup>& categories) {
  if (categories.empty()) return;
  std::vector<Row> rows{{"RECORDS", "FIRST AT", heading}};
  for (const auto& [name, category] : categories) {
    rows.push_back({std::to_string(category.count), std::format("[{}] {}", category.partition, category.offset), name});
  }
  std::print(stderr, "{}\n", format_table(rows));
}

/// Prints the scan's results. Throws Error if records are unusable or come from several consumers.
void validate_scan(const ImportCommandOptions& options, const ImportSummary& survey) {
  print_categories("SOURCE TOPIC", survey.topics);
  print_categories("GIVEN UP BY", survey.consumers);
  print_categories("CANNOT BE IMPORTED", survey.unusable);
  const auto print_excluded = [](std::uint64_t count, std::string_view description) {
    if (count > 0) std::print(stderr, "{}: {}.\n", description, count);
  };
  print_excluded(survey.duplicate_count, "Left out as second copies of a source record");
  print_excluded(survey.other_consumer_count, "Left out by --from-group");

  if (!survey.unusable.empty() && !options.skip_unusable) {
    throw Error(
        std::format("{} of {} cannot be imported, so nothing was: add --skip-unusable to leave them out for good",
                    format_record_count(count_records(survey.unusable)), options.import.from_topic));
  }
  if (survey.consumers.size() > 1) {
    throw Error(
        std::format("{} holds the failures of several consumers, so nothing was imported: choose one with --from-group",
                    options.import.from_topic));
  }
}

/// Appends the import to the ops command topic, if that exists.
Action record_in_history(broker::Backend& backend, const ImportCommandOptions& options, const ImportSummary& survey) {
  const std::string& note = options.action.note;
  Action action{.id = core::generate_uuid(),
                .kind = Action::Kind::import,
                .subscription = options.import.subscription,
                .by = get_user_name() + " (broker access)",
                .note = core::truncate_utf8(std::format("{} from {}{}{}", format_record_count(survey.record_count),
                                                        options.import.from_topic, note.empty() ? "" : ": ", note),
                                            ledger::max_note_bytes)};
  const std::string topic = ledger::get_ops_commands_topic(backend.get_names(), options.context);
  if (backend.find_topic(topic)) {
    backend.append(std::vector{ledger::to_record({action.id, action.by, action}, topic)});
  } else {
    std::print(stderr, "No ops has made {}, so only the subscription's commands record this import.\n", topic);
  }
  return action;
}

void print_import_result(const ImportCommandOptions& options, const ImportSummary& survey) {
  const bool is_executed = !options.action.dry_run;
  if (options.json) {
    print_json_line({{is_executed ? "imported" : "to_import", survey.record_count},
                     {"second_copies", survey.duplicate_count},
                     {"of_other_consumers", survey.other_consumer_count},
                     {"unusable", count_records(survey.unusable)}});
  } else if (survey.record_count == 0) {
    print_line(std::format("Nothing new to import from {}.", options.import.from_topic));
  } else if (is_executed) {
    print_line(std::format("Imported {}. To deliver them: layby parked retry --service {} --status exhausted",
                           format_record_count(survey.record_count), options.import.subscription.text()));
  }
}

int run_import(const ImportCommandOptions& options, const CommandContext& context) {
  core::check_name("service", options.import.subscription.service);
  core::check_name("subscription", options.import.subscription.name);
  core::check_name("context", options.context);
  broker::check_topic_name(options.import.from_topic);
  check_note(options.action.note);
  const Broker broker = options.broker.connect(context.log);

  std::optional<ProgressBar> bar{"Reading"};
  const auto progress = [&](std::uint64_t done_count, std::uint64_t total_count) {
    bar->update(done_count, total_count);
  };
  Importer importer{*broker.backend(), options.import, progress};
  bar.reset();
  const ImportSummary& survey = importer.get_summary();
  validate_scan(options, survey);

  const std::string description =
      std::format("import {} into {}, and park their keys, whose new records then wait behind them",
                  format_record_count(survey.record_count), options.import.subscription.text());
  if (survey.record_count > 0 && confirm_action(options.action, description)) {
    const Action announcement = record_in_history(*broker.backend(), options, survey);
    bar.emplace("Importing");
    importer.run_import(announcement, progress);
    bar.reset();
  }
  print_import_result(options, survey);
  return 0;
}

}  // namespace

void add_import_command(Command& root) {
  const auto options = std::make_shared<ImportCommandOptions>();
  importer::ImportOptions& import = options->import;
  Command& command =
      root.add_subcommand("import", "Bring a dead-letter topic's records into a running subscription's ledger");
  command.add_option("--service", import.subscription.service, "The service to import into")
      .set_value_name("NAME")
      .set_required();
  command.add_option("--subscription", import.subscription.name, "Its subscription").set_value_name("NAME");
  command
      .add_option("--from-topic", import.from_topic,
                  "A dead-letter topic of Spring Kafka, Kafka Connect or Kafka Streams")
      .set_value_name("TOPIC")
      .set_required();
  command.add_option("--from-group", import.consumer, "Only records that failed in this consumer group or connector")
      .set_value_name("NAME");
  command.add_flag("--skip-unusable", options->skip_unusable, "Leave out the records that cannot be imported")
      .set_command_line_only();
  command
      .add_flag("--repeat", import.repeat, "Also import records that the subscription reads from their source itself")
      .set_command_line_only();
  options->action.add_to(command);
  command.add_option("--context", options->context, "The ops context whose history records it").set_value_name("NAME");
  command.add_option("--wait", import.timeout, "How long to wait for the subscription's nodes");
  command.add_flag("--json", options->json, "Print the counts as a JSON object");
  options->broker.add_to(command);
  command.set_action([options](const CommandContext& context) { return run_import(*options, context); });
}

}  // namespace layby::cli
