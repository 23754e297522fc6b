#include "cli/plan/topic_validation.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <format>
#include <limits>

#include "broker/kafka/durability.hpp"

namespace layby::cli {
namespace {

using Level = Finding::Level;

struct LimitRule {
  const char* name;
  /// True if the planned value is a minimum, and false if it is a maximum.
  bool is_minimum;
  Level level;
  std::string_view consequence;
};

constexpr auto limit_rules = std::to_array<LimitRule>({
    {"max.message.bytes", true, Level::fault, "a large record would stop its shard"},
    {"retention.ms", true, Level::warning, "records are deleted sooner than layby expects"},
    {"retention.bytes", true, Level::warning, "records can be deleted sooner than layby expects"},
    {"delete.retention.ms", true, Level::warning, "a reader that pauses can miss a deletion"},
    {"min.compaction.lag.ms", true, Level::warning, "a reader that keeps up can still miss a record"},
    {"max.compaction.lag.ms", false, Level::warning, "erased data stays longer"},
    {"segment.bytes", false, Level::warning, "a takeover has more to read"},
});

/// Kafka writes "no limit" as -1.
std::int64_t parse_limit(const std::string& text) {
  std::int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value < 0 ? std::numeric_limits<std::int64_t>::max() : value;
}

}  // namespace

Findings validate_topic(const broker::TopicSpec& spec, const TopicState& actual, const KafkaTools& tools) {
  KafkaTools actual_tools = tools;
  actual_tools.replication_factor = actual.replication_factor;
  const KafkaTools::Settings planned = actual_tools.get_topic_settings(spec);
  Findings findings;
  const auto get_setting = [&](const char* name) {
    const auto setting = actual.settings.find(name);
    return setting == actual.settings.end() ? std::string{} : setting->second;
  };
  const auto add_finding = [&](Level level, const char* name, const std::string& expected,
                               std::string_view consequence) {
    findings.push_back({level, "topic",
                        std::format("{} has {}={}, so {}", spec.name, name, get_setting(name), consequence),
                        tools.format_alter_config(spec.name, name, expected)});
  };

  const std::string policy = get_setting("cleanup.policy");
  const std::string& expected = planned.at("cleanup.policy");
  if (policy.contains("delete") && !expected.contains("delete")) {
    add_finding(Level::fault, "cleanup.policy", expected, "records that are still needed can be deleted");
  } else if (expected.contains("compact") && !policy.contains("compact")) {
    add_finding(Level::fault, "cleanup.policy", expected, "replaced and erased records stay");
  } else if (expected.contains("compact") != policy.contains("compact") ||
             expected.contains("delete") != policy.contains("delete")) {
    add_finding(Level::warning, "cleanup.policy", expected, "records are not deleted when layby expects");
  }

  for (const LimitRule& rule : limit_rules) {
    const auto limit = planned.find(rule.name);
    if (limit == planned.end() || get_setting(rule.name).empty()) continue;
    const std::int64_t actual_value = parse_limit(get_setting(rule.name));
    if (rule.is_minimum ? actual_value < parse_limit(limit->second) : actual_value > parse_limit(limit->second)) {
      add_finding(rule.level, rule.name, limit->second, rule.consequence);
    }
  }

  if (parse_limit(get_setting("min.insync.replicas")) > actual.replication_factor) {
    add_finding(Level::fault, "min.insync.replicas", planned.at("min.insync.replicas"),
                "a write needs more replicas than the topic has");
  }
  for (const auto& [name, value] :
       broker::kafka::find_durability_corrections(actual.settings, actual.replication_factor)) {
    add_finding(Level::fault, name.c_str(), value, "acknowledged writes can be lost");
  }
  if (actual.replication_factor < std::min(3, actual.broker_count)) {
    const bool is_unsafe = broker::kafka::is_unreplicated(actual.replication_factor, actual.broker_count);
    findings.push_back({is_unsafe ? Level::fault : Level::warning, "topic",
                        std::format("{} has a replication factor of {} on {} brokers: raise it with "
                                    "kafka-reassign-partitions.sh",
                                    spec.name, actual.replication_factor, actual.broker_count)});
  }
  return findings;
}

}  // namespace layby::cli
