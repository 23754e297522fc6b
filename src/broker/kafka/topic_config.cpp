#include "broker/kafka/topic_config.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <optional>

#include "broker/validation.hpp"

namespace layby::broker::kafka {
namespace {

std::string format_millis(Duration duration) {
  return duration == unlimited_retention ? "-1" : std::to_string(duration.count());
}

const std::string& get_property(const TopicConfig& config, const std::string& name) {
  const auto property = config.find(name);
  if (property == config.end()) throw RefusedError(std::format("the broker does not report a topic's {}", name));
  return property->second;
}

std::int64_t get_int_property(const TopicConfig& config, const std::string& name) {
  const std::string& digits = get_property(config, name);
  std::int64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

/// `name` exists from Kafka 3.6 on. Until 4.0, one older setting limits both directions if `name` does not.
std::optional<Duration> get_timestamp_limit(const TopicConfig& config, const char* name) {
  const auto type = config.find("message.timestamp.type");
  if (type != config.end() && type->second == "LogAppendTime") return std::nullopt;
  for (const char* setting : {name, "message.timestamp.difference.max.ms"}) {
    const Duration limit = config.contains(setting) ? Duration{get_int_property(config, setting)} : unlimited_retention;
    if (limit != unlimited_retention) return limit;
  }
  return std::nullopt;
}

}  // namespace

TopicConfig make_topic_config(const TopicSpec& spec) {
  const Duration retention = spec.retention.value_or(unlimited_retention);
  // Kafka's default, set explicitly because a broker's own may be below safe_record_bytes.
  TopicConfig config{{"max.message.bytes", "1048588"}, {"cleanup.policy", "delete"}};
  if (spec.retention) {
    config["retention.ms"] = format_millis(retention);
    config["retention.bytes"] = "-1";
  }
  if (spec.compacted) {
    config["cleanup.policy"] = retention == unlimited_retention ? "compact" : "compact,delete";
    // The newest segment is never compacted, and a takeover has to read it.
    config["segment.bytes"] = std::to_string(16 * 1024 * 1024);
    config["min.compaction.lag.ms"] = format_millis(compaction_lag);
    config["max.compaction.lag.ms"] = format_millis(compaction_deadline);
    config["delete.retention.ms"] = format_millis(tombstone_retention);
  }
  return config;
}

int get_safe_replication_factor(const TopicConfig& broker_config, int broker_count) {
  const std::string name = "default.replication.factor";
  const int default_factor = broker_config.contains(name) ? static_cast<int>(get_int_property(broker_config, name)) : 1;
  return std::max(default_factor, std::min(3, broker_count));
}

TopicSettings parse_topic_settings(const TopicConfig& config) {
  // A batch's header, and the framing of one record with a few headers.
  constexpr std::int64_t framing_bytes = 200;
  const auto has_policy = [&](const char* name) { return get_property(config, "cleanup.policy").contains(name); };
  return {.compacted = has_policy("compact"),
          .expires = has_policy("delete") && (get_int_property(config, "retention.ms") >= 0 ||
                                              get_int_property(config, "retention.bytes") >= 0),
          .max_record_bytes = static_cast<std::size_t>(
              std::max<std::int64_t>(get_int_property(config, "max.message.bytes") - framing_bytes, 0)),
          .max_timestamp_lead = get_timestamp_limit(config, "message.timestamp.after.max.ms"),
          .max_timestamp_age = get_timestamp_limit(config, "message.timestamp.before.max.ms")};
}

}  // namespace layby::broker::kafka
