#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/access_requirements.hpp"
#include "cli/options/command.hpp"

namespace layby::cli {

/// Formats shell commands for Kafka's administration tools. An unset `bootstrap` or `principal` becomes the shell
/// variable BOOTSTRAP or PRINCIPAL.
struct KafkaTools {
  using Settings = std::map<std::string, std::string>;

  std::optional<std::string> bootstrap;
  std::optional<std::string> command_config;
  std::optional<std::string> principal;
  int replication_factor = 3;

  void add_to(Command& command);
  /// Throws ConfigError.
  void validate() const;

  [[nodiscard]] Settings get_topic_settings(const broker::TopicSpec& spec) const;

  [[nodiscard]] std::string format_create_topic(const broker::TopicSpec& spec) const;
  [[nodiscard]] std::string format_alter_config(const std::string& topic, const std::string& name,
                                                const std::string& value) const;
  /// Returns one command per resource type and set of operations.
  [[nodiscard]] std::vector<std::string> format_add_acls(std::span<const broker::Grant> grants) const;

 private:
  [[nodiscard]] std::string format_invocation(std::string_view tool) const;
};

}  // namespace layby::cli
