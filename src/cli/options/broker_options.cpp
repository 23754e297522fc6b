#include "cli/options/broker_options.hpp"

#include <format>

#include "broker/kafka/setting_error.hpp"
#include "cli/io/text_file.hpp"
#include "cli/options/kcat_file.hpp"
#include "layby/error.hpp"

namespace layby::cli {

void BrokerOptions::add_to(Command& command) {
  command.add_option("-b,--brokers", brokers_, "Kafka's bootstrap servers, as host:port,...").set_value_name("HOSTS");
  command.add_option("-X,--kafka-setting", settings_, "A librdkafka property").set_value_name("NAME=VALUE");
  command.add_option("-F,--kafka-config", kafka_config_path_, "A file of librdkafka properties, as kcat reads it");
  command.add_option("--data", data_path_, "Use the embedded broker in this file, instead of Kafka");
  command.add_option("--prefix", names_.prefix, "The prefix of layby's topic and role names").set_value_name("NAME");
  command.add_option("--coordination-topic", names_.coordination_topic, "The topic for leader elections")
      .set_value_name("TOPIC");
}

KcatFile BrokerOptions::read_kafka_config() const {
  if (!kafka_config_path_ || *kafka_config_path_ == "none" || *kafka_config_path_ == "-") return {};
  return parse_kcat_file(read_settings_file(*kafka_config_path_), *kafka_config_path_);
}

Broker BrokerOptions::connect(const LogSink& log) const {
  if (!has_broker()) throw ConfigError("name a broker: -b HOST:PORT for Kafka, or --data FILE for the embedded one");
  if (data_path_ && has_kafka_options()) {
    throw ConfigError("name one broker: --data, or -b, -X and -F (the environment and the config file count too)");
  }
  if (data_path_) return embedded(*data_path_, log, names_);

  const KcatFile file = read_kafka_config();
  KafkaSettings settings = file.settings;
  for (const std::string& setting : settings_) {
    const std::size_t equals = setting.find('=');
    // The message omits the setting, which may be a password.
    if (equals == std::string::npos) throw ConfigError("-X takes NAME=VALUE, and one of those given has no '='");
    settings.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  if (brokers_) settings.emplace_back("bootstrap.servers", *brokers_);
  try {
    return kafka(settings, log, names_);
  } catch (const broker::kafka::SettingError& error) {
    if (error.get_index() >= file.line_numbers.size()) throw;
    throw ConfigError(std::format("{}, line {}: {}", std::string{*kafka_config_path_},
                                  file.line_numbers[error.get_index()], error.what()));
  }
}

}  // namespace layby::cli
