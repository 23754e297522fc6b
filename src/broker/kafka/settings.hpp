#pragma once

#include <string>
#include <string_view>

#include "broker/kafka/handles.hpp"
#include "layby/broker.hpp"

namespace layby::broker::kafka {

/// What one kind of client adds to the user's settings.
struct ClientProfile {
  rd_kafka_type_t type = RD_KAFKA_PRODUCER;
  /// The user's settings override these.
  KafkaSettings defaults{};
  /// These override the user's.
  KafkaSettings overrides{};
};

/// The user's librdkafka properties, validated. Immutable.
class Settings {
 public:
  /// Throws ConfigError.
  explicit Settings(const KafkaSettings& user);

  [[nodiscard]] Conf make_conf(const ClientProfile& profile) const;

  /// A property's normalized value or default. Empty if it has neither.
  [[nodiscard]] std::string get(const char* name) const;

  /// Replaces each password or key of these settings in `text`.
  [[nodiscard]] std::string redact(std::string text) const;

 private:
  void apply(rd_kafka_conf_t* conf, const KafkaSettings& settings) const;

  KafkaSettings user_;
  Conf resolved_;
};

}  // namespace layby::broker::kafka
