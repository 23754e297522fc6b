#include <format>
#include <map>
#include <memory>

#include <boost/algorithm/string/replace.hpp>
#include <boost/json/object.hpp>

#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/io/printing.hpp"
#include "cli/options/broker_options.hpp"
#include "cli/plan/diagnostics.hpp"
#include "core/text.hpp"

namespace layby::cli {
namespace {

using Level = Finding::Level;

struct DoctorOptions {
  BrokerOptions broker;
  Workload workload;
  KafkaTools tools;
  bool json = false;
};

void print_finding(const Finding& finding, bool json) {
  const char* level = finding.level == Level::ok ? "ok" : finding.level == Level::warning ? "warning" : "fault";
  const std::string message = core::escape_control_chars(finding.message);
  if (json) {
    const auto fix = finding.fix.empty() ? boost::json::value{} : boost::json::value(finding.fix);
    return print_json_line(
        boost::json::object{{"level", level}, {"check", finding.check}, {"message", message}, {"fix", fix}});
  }
  print_line(std::format("{:9}{:14}{}", level, finding.check, message));
  if (!finding.fix.empty()) print_line("    " + boost::replace_all_copy(finding.fix, "\n", "\n    "));
}

int run_doctor(DoctorOptions options, const CommandContext& context) {
  // Reports invalid options before connecting to the broker.
  (void)options.workload.get_requirements(options.broker.get_names(), 1);
  if (const auto& file = options.broker.get_data_file(); file && !exists(*file)) {
    throw Error(std::format("there is no data file {}: check --data, or let layby produce make it", file->string()));
  }
  const Broker broker = options.broker.connect(context.log);
  KafkaTools& tools = options.tools;
  tools.bootstrap = broker.backend()->get_address();
  if (const auto* inspector = broker::find_inspector(*broker.backend()); inspector != nullptr && !tools.principal) {
    const std::string user = inspector->get_setting("sasl.username");
    if (!user.empty() && inspector->get_setting("security.protocol").starts_with("sasl"))
      tools.principal = "User:" + user;
  }
  tools.validate();

  std::map<Level, std::uint64_t> counts;
  Diagnostics{*broker.backend(), options.workload, tools,
              [&](const Finding& finding) {
                ++counts[finding.level];
                print_finding(finding, options.json);
              }}
      .run();
  if (!options.json) {
    print_line(
        std::format("\n{}, {}{}", format_count(counts[Level::fault], "fault", "faults"),
                    format_count(counts[Level::warning], "warning", "warnings"),
                    options.workload.get_job_names().empty() ? "; name a job to check its ACLs and topics too" : ""));
  }
  return counts[Level::fault] > 0 ? 1 : 0;
}

}  // namespace

void add_doctor_command(Command& root) {
  const auto options = std::make_shared<DoctorOptions>();
  Command& command =
      root.add_subcommand("doctor", "Check the connection, ACLs and topics of a job, and say how to fix them");
  options->workload.add_to(command);
  options->tools.add_to(command);
  command.add_flag("--json", options->json, "Print one JSON object a finding");
  options->broker.add_to(command);
  command.set_action([options](const CommandContext& context) { return run_doctor(*options, context); });
}

}  // namespace layby::cli
