#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/command.hpp"
#include "cli/options/kcat_file.hpp"
#include "layby/broker.hpp"

namespace layby::cli {

/// The options that select a broker (-b, -X, -F and --data), --prefix and --coordination-topic.
class BrokerOptions {
 public:
  void add_to(Command& command);

  /// True if an option selects a broker.
  [[nodiscard]] bool has_broker() const { return has_kafka_options() || data_path_; }

  [[nodiscard]] const std::optional<std::string>& get_servers() const { return brokers_; }
  [[nodiscard]] const std::optional<std::filesystem::path>& get_data_file() const { return data_path_; }
  [[nodiscard]] const Names& get_names() const { return names_; }

  /// Empty without -F. Throws ConfigError if the file is unreadable or malformed.
  [[nodiscard]] KcatFile read_kafka_config() const;

  /// Throws ConfigError unless the options select exactly one broker.
  [[nodiscard]] Broker connect(const LogSink& log) const;

 private:
  [[nodiscard]] bool has_kafka_options() const { return brokers_ || kafka_config_path_ || !settings_.empty(); }

  std::optional<std::string> brokers_;
  std::vector<std::string> settings_;
  std::optional<std::filesystem::path> kafka_config_path_;
  std::optional<std::filesystem::path> data_path_;
  Names names_;
};

}  // namespace layby::cli
