#include "cli/ops/archive.hpp"

#include <memory>

#include "cli/commands/commands.hpp"

namespace layby::cli {
namespace {

struct ArchiveOptions {
  OpsOptions ops;
  ArchiveFilters filters;
  std::optional<std::uint64_t> limit;
};

}  // namespace

void add_archive_command(Command& root) {
  const auto options = std::make_shared<ArchiveOptions>();
  Command& archive = root.add_subcommand("archive", "See and export the records that were skipped or replaced");

  Command& list = archive.add_subcommand("list", "List archived records without their values, the latest first");
  options->filters.add_to(list);
  list.add_option("--limit", options->limit, "The maximum count; by default 100 in a table, and all in JSON");
  options->ops.add_to(list);
  list.set_action([options](const CommandContext&) {
    if (options->limit == 0U) throw ConfigError("--limit must be at least 1");
    list_archive(options->ops, options->filters, options->limit);
    return 0;
  });

  Command& exporter =
      archive.add_subcommand("export", "Print archived records as JSON lines for layby produce, the oldest first");
  options->filters.add_to(exporter);
  options->ops.add_to(exporter);
  exporter.set_action([options](const CommandContext&) {
    export_archive(options->ops, options->filters);
    return 0;
  });
}

}  // namespace layby::cli
