#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/ops/entry_actions.hpp"
#include "cli/ops/history.hpp"
#include "cli/ops/overview.hpp"
#include "cli/ops/record_export.hpp"
#include "cli/ops/replace.hpp"
#include "cli/ops/reports.hpp"

namespace layby::cli {
namespace {

using Kind = Action::Kind;

struct ParkedOptions {
  OpsOptions ops;
  Filters filters;
  ActionOptions action;
  std::string id;
  std::vector<std::string> ids;
  std::optional<std::uint64_t> limit;
  std::uint64_t max_records = 3;
  bool all_held = false;
  std::string state;
  RetrySpec spec;
  ReplaceArguments replace;
  Duration range = std::chrono::hours{1};
};

using SharedParkedOptions = std::shared_ptr<ParkedOptions>;

void define_ops_command(Command& command, const SharedParkedOptions& options, void (*run)(ParkedOptions&)) {
  options->ops.add_to(command);
  command.set_action([options, run](const CommandContext&) {
    if (options->limit == 0U) throw ConfigError("--limit must be at least 1");
    run(*options);
    return 0;
  });
}

void add_report_commands(Command& parked, const SharedParkedOptions& options) {
  Command& list = parked.add_subcommand("list", "List parked keys, the oldest first");
  options->filters.add_to(list);
  list.add_option("--limit", options->limit, "The maximum count; by default 100 in a table, and all in JSON");
  define_ops_command(list, options,
                     [](ParkedOptions& parsed) { list_entries(parsed.ops, parsed.filters, parsed.limit); });

  Command& causes = parked.add_subcommand("causes", "Count parked keys by reasons that differ only in ids or numbers");
  options->filters.add_to(causes);
  define_ops_command(causes, options, [](ParkedOptions& parsed) { list_causes(parsed.ops, parsed.filters); });

  Command& queues =
      parked.add_subcommand("queues", "Count the keys that need attention, are scheduled or are resolved");
  options->filters.add_to(queues);
  define_ops_command(queues, options, [](ParkedOptions& parsed) { print_queues(parsed.ops, parsed.filters); });

  Command& trend = parked.add_subcommand("trend", "Count parkings and resolutions over time");
  options->filters.add_names_to(trend);
  trend.add_option("--range", options->range, "How far back, up to 30d");
  define_ops_command(trend, options,
                     [](ParkedOptions& parsed) { print_trend(parsed.ops, parsed.filters, parsed.range); });

  Command& show = parked.add_subcommand("show", "Show an entry, its history and its first held records");
  show.add_positional("ID", options->id, "An id from layby parked list").set_required();
  show.add_option("--records", options->max_records, "How many held records to show");
  define_ops_command(show, options,
                     [](ParkedOptions& parsed) { show_entry(parsed.ops, parsed.id, parsed.max_records); });

  Command& export_command = parked.add_subcommand("export", "Print an entry's held records as JSON lines");
  export_command.add_positional("ID", options->id, "An id from layby parked list").set_required();
  define_ops_command(export_command, options, [](ParkedOptions& parsed) { export_entry(parsed.ops, parsed.id); });

  Command& history = parked.add_subcommand("history", "List who did what and why, the latest first");
  options->filters.add_names_to(history);
  history.add_option("--limit", options->limit, "The maximum count, up to 1000; 100 by default");
  define_ops_command(history, options, [](ParkedOptions& parsed) {
    print_history(parsed.ops, parsed.filters, parsed.limit.value_or(100));
  });
}

void define_entry_action(Command& command, const SharedParkedOptions& options, void (*run)(ParkedOptions&)) {
  command.add_positional("ID", options->ids, "Ids from layby parked list; or give filters instead");
  options->filters.add_to(command);
  options->action.add_to(command);
  command.add_option("--rate", options->action.rate, "The maximum number of entries per second");
  command.add_flag("--detach", options->action.detach, "Print the job's id, and do not wait for its outcomes")
      .set_command_line_only();
  define_ops_command(command, options, run);
}

void run_entry_action(ParkedOptions& options, Kind kind) {
  options.action.kind = kind;
  act_on_entries(options.ops, options.action, options.ids, options.filters);
}

void add_action_commands(Command& parked, const SharedParkedOptions& options) {
  define_entry_action(parked.add_subcommand("retry", "Deliver the failing record again, and then those held behind it"),
                      options, [](ParkedOptions& parsed) { run_entry_action(parsed, Kind::retry); });

  Command& skip = parked.add_subcommand("skip", "Archive the failing record undelivered, and go on with the next");
  skip.add_flag("--all-held", options->all_held, "Archive every record that was held when the id was listed")
      .set_command_line_only();
  define_entry_action(skip, options, [](ParkedOptions& parsed) {
    run_entry_action(parsed, parsed.all_held ? Kind::skip_all : Kind::skip);
  });

  Command& replace =
      parked.add_subcommand("replace", "Archive the failing record, and deliver a corrected value instead");
  replace.add_positional("ID", options->id, "An id from layby parked list").set_required();
  replace
      .add_option("--value-file", options->replace.value_file, "The corrected value's exact bytes; - is standard input")
      .set_required()
      .set_command_line_only();
  replace
      .add_flag("--as-is", options->replace.skip_validation,
                "Take a file that is empty, or looks damaged beside the original")
      .set_command_line_only();
  options->action.add_to(replace);
  define_ops_command(replace, options, [](ParkedOptions& parsed) {
    replace_value(parsed.ops, parsed.action, parsed.id, parsed.replace);
  });

  Command& mark = parked.add_subcommand("mark", "Start an entry's automatic retries afresh, or stop them");
  mark.add_positional("STATE", options->state, "recoverable or unrecoverable")
      .set_choices({"recoverable", "unrecoverable"})
      .set_required();
  define_entry_action(mark, options, [](ParkedOptions& parsed) {
    if (parsed.state != "recoverable" && parsed.state != "unrecoverable") {
      throw ConfigError("the first word after `mark` must be recoverable or unrecoverable");
    }
    run_entry_action(parsed, parsed.state == "recoverable" ? Kind::mark_recoverable : Kind::mark_unrecoverable);
  });

  Command& spec = parked.add_subcommand("retry-spec", "Give an entry its own schedule of automatic retries");
  spec.add_option("--max-retries", options->spec.max_retries, "How many retries in all").set_command_line_only();
  spec.add_option("--backoff", options->spec.backoff, "The first wait; each further one doubles")
      .set_command_line_only();
  spec.add_option("--max-backoff", options->spec.max_backoff, "The maximum wait").set_command_line_only();
  define_entry_action(spec, options, [](ParkedOptions& parsed) {
    parsed.action.retry_spec = parsed.spec;
    run_entry_action(parsed, Kind::set_retry_spec);
  });
}

}  // namespace

void add_parked_command(Command& root) {
  const auto options = std::make_shared<ParkedOptions>();
  Command& parked = root.add_subcommand("parked", "See which keys are stuck and why, and retry or skip them");
  add_report_commands(parked, options);
  add_action_commands(parked, options);
}

}  // namespace layby::cli
