#include "cli/plan/kafka_tools.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "broker/kafka/durability.hpp"
#include "broker/kafka/topic_config.hpp"
#include "cli/io/printing.hpp"

namespace layby::cli {
namespace {

using broker::Grant;
using broker::Resource;

constexpr std::string_view line_continuation = " \\\n  ";

std::string format_value_or_variable(const std::optional<std::string>& text, std::string_view variable) {
  return text ? quote_shell_word(*text) : std::format(R"("${{{}:?}}")", variable);
}

/// With '=', a value that starts with a dash is not parsed as an option.
std::string format_option(std::string_view name, const std::string& value) {
  return std::format("--{}{}{}", name, value.starts_with('-') ? '=' : ' ', quote_shell_word(value));
}

std::string format_resource_option(const Grant& grant) {
  if (grant.resource == Resource::role) return format_option("transactional-id", grant.name);
  return format_option(grant.resource == Resource::topic ? "topic" : "group", grant.name);
}

/// Formats the options for all operations in `grants` on the resource of `grant`.
std::string format_operations(const Grant& grant, std::span<const Grant> grants) {
  std::set<broker::Operation> operations;
  for (const Grant& other : grants) {
    if (other.resource == grant.resource && other.name == grant.name && other.prefixed == grant.prefixed) {
      operations.insert(other.operation);
    }
  }
  std::string text = grant.prefixed ? " --resource-pattern-type prefixed" : "";
  for (const broker::Operation operation : operations)
    text += std::format(" --operation {}", get_operation_name(operation));
  return text.substr(1);
}

}  // namespace

void KafkaTools::add_to(Command& command) {
  command.add_option("--principal", principal, "The Kafka user to write ACLs for, such as User:shop")
      .set_value_name("NAME");
  command.add_option("--command-config", command_config, "The administrator's settings, for Kafka's tools")
      .set_value_name("FILE");
  command.add_option("--replication-factor", replication_factor, "The replication factor of each new topic");
}

void KafkaTools::validate() const {
  if (replication_factor < 1) throw ConfigError("--replication-factor must be at least 1");
  if (principal && (!principal->contains(':') || principal->ends_with(':'))) {
    throw ConfigError("--principal takes a type and a name, such as User:shop");
  }
  for (const auto& text : {bootstrap, command_config, principal}) {
    if (text && std::ranges::any_of(*text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
      throw ConfigError(std::format("'{}' contains a control character; remove it", *text));
    }
  }
}

KafkaTools::Settings KafkaTools::get_topic_settings(const broker::TopicSpec& spec) const {
  Settings settings = broker::kafka::make_topic_config(spec);
  settings.merge(broker::kafka::get_durable_config(replication_factor));
  return settings;
}

std::string KafkaTools::format_invocation(std::string_view tool) const {
  return std::format("kafka-{}.sh --bootstrap-server {}{}", tool, format_value_or_variable(bootstrap, "BOOTSTRAP"),
                     command_config ? " " + format_option("command-config", *command_config) : "");
}

std::string KafkaTools::format_create_topic(const broker::TopicSpec& spec) const {
  std::string text = std::format("{} --create --if-not-exists{}{} --partitions {} --replication-factor {}",
                                 format_invocation("topics"), line_continuation, format_option("topic", spec.name),
                                 spec.partition_count, replication_factor);
  for (int count = 0; const auto& [name, value] : get_topic_settings(spec)) {
    text += std::format("{}--config {}={}", count++ % 3 == 0 ? line_continuation : " ", name, value);
  }
  return text;
}

std::string KafkaTools::format_alter_config(const std::string& topic, const std::string& name,
                                            const std::string& value) const {
  const std::string config_value = !value.contains(',') ? value : "[" + value + "]";
  return std::format("{} --alter{}{} --add-config {}", format_invocation("configs"), line_continuation,
                     format_option("topic", topic), quote_shell_word(name + "=" + config_value));
}

std::vector<std::string> KafkaTools::format_add_acls(std::span<const Grant> grants) const {
  std::map<std::pair<Resource, std::string>, std::set<std::string>> resources;
  for (const Grant& grant : grants)
    resources[{grant.resource, format_operations(grant, grants)}].insert(format_resource_option(grant));

  std::vector<std::string> commands;
  for (const auto& [kind, options] : resources) {
    std::string text = std::format("{} --add --allow-principal {}{}{}", format_invocation("acls"),
                                   format_value_or_variable(principal, "PRINCIPAL"), line_continuation, kind.second);
    for (const std::string& option : options) text.append(options.size() > 1 ? line_continuation : " ").append(option);
    commands.push_back(std::move(text));
  }
  return commands;
}

}  // namespace layby::cli
