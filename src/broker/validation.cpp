#include "broker/validation.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <optional>
#include <utility>

#include "core/assert.hpp"
#include "core/text.hpp"

namespace layby::broker {
namespace {

bool is_topic_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  return !name.empty() && name.size() <= 249 && name != "." && name != ".." && std::ranges::all_of(name, is_allowed);
}

}  // namespace

void check_topic_name(std::string_view name) {
  if (!is_topic_name(name)) {
    throw ConfigError(std::format("the topic name '{}' is not valid: use 1 to 249 letters, digits, '.', '_' and '-'",
                                  core::escape_control_chars(core::truncate_utf8(name, 80))));
  }
}

void check_names(const Names& names) {
  // The remainder of a topic name's 249 characters is reserved for the service and subscription names.
  constexpr std::size_t max_prefix_length = 100;
  if (!is_topic_name(names.prefix) || names.prefix.size() > max_prefix_length || names.prefix.ends_with('.')) {
    throw ConfigError(
        std::format("the prefix '{}' is not valid: use 1 to {} letters, digits, '.', '_' and '-', with no final dot",
                    core::escape_control_chars(core::truncate_utf8(names.prefix, 80)), max_prefix_length));
  }
  check_topic_name(names.coordination_topic);
}

void check_role(const Names& names, std::string_view role) {
  check_id("role", role);
  // Adding the prefix here would make a process without it the leader of a second role.
  if (names.prefix != default_prefix && !role.starts_with(names.prefix + ".")) {
    throw ConfigError(
        std::format("the role '{1}' is outside the prefix {0}, and so shared with other installations: "
                    "name it {0}.{1}",
                    names.prefix, core::escape_control_chars(core::truncate_utf8(role, 80))));
  }
}

void check_topic_spec(const TopicSpec& spec) {
  constexpr int max_partition_count = 10'000;
  check_topic_name(spec.name);
  if (spec.partition_count < 1 || spec.partition_count > max_partition_count) {
    throw ConfigError(std::format("a topic has 1 to {} partitions, not {}", max_partition_count, spec.partition_count));
  }
  if (spec.retention && *spec.retention <= Duration{}) throw ConfigError("a topic's retention must be positive");
}

void check_id(std::string_view kind, std::string_view id) {
  constexpr std::size_t max_bytes = 32'767;
  if (id.empty() || id.size() > max_bytes || id.contains('\0')) {
    throw ConfigError(std::format("the {} name '{}' is not valid: use 1 to {} bytes without a NUL", kind,
                                  core::escape_control_chars(core::truncate_utf8(id, 80)), max_bytes));
  }
}

void check_record(const Record& record) {
  check_topic_name(record.topic);
  if (record.partition && *record.partition < 0) {
    throw ConfigError(std::format("partition={} is invalid: the minimum is 0", *record.partition));
  }
  if (record.headers.size() > max_header_count) {
    throw ConfigError(std::format("a record has at most {} headers, not {}", max_header_count, record.headers.size()));
  }
  // librdkafka truncates such a name when it reads it.
  const auto has_nul = [](const Header& header) { return header.name.contains('\0'); };
  if (std::ranges::any_of(record.headers, has_nul)) throw ConfigError("a header name must not contain a NUL byte");
}

void check_record_for_topic(const Record& record, const TopicSettings& settings) {
  if (get_record_bytes(record) > settings.max_record_bytes) {
    throw RefusedError(std::format("a record of {} bytes is too large for the topic {}, whose limit is {}",
                                   get_record_bytes(record), record.topic, settings.max_record_bytes));
  }
  if (settings.compacted && !record.key) {
    throw RefusedError(std::format("the topic {} is compacted, so each record needs a key", record.topic));
  }
}

void check_timestamp(const Record& record, const TopicSettings& settings, Time now) {
  // Kafka stores 0 as the current time, and -1 as no timestamp.
  if (!record.timestamp || *record.timestamp <= Time{}) return;
  const bool is_ahead = *record.timestamp > now;
  const std::optional<Duration> limit = is_ahead ? settings.max_timestamp_lead : settings.max_timestamp_age;
  if (limit && std::chrono::abs(*record.timestamp - now) > *limit) {
    throw RefusedError(std::format("invalid timestamp: the topic {} accepts none more than {} ms in the {} ({})",
                                   record.topic, limit->count(), is_ahead ? "future" : "past",
                                   is_ahead ? "message.timestamp.after.max.ms" : "message.timestamp.before.max.ms"));
  }
}

std::size_t get_record_bytes(const Record& record) {
  const auto get_size = [](const std::optional<std::string>& bytes) { return bytes ? bytes->size() : 0; };
  std::size_t total = get_size(record.key) + get_size(record.value);
  for (const Header& header : record.headers) total += header.name.size() + get_size(header.value);
  return total;
}

std::vector<Offset> FailStopWriter::commit(std::span<const Record> records) {
  // Kafka commits an empty transaction without contacting the broker, so it would not verify the epoch.
  LAYBY_ASSERT(!records.empty());
  if (std::exchange(has_failed_, true))
    throw FencedError("an earlier commit of this writer failed; a new producer epoch is required");
  std::vector<Offset> offsets = commit_transaction(records);
  has_failed_ = false;
  return offsets;
}

}  // namespace layby::broker
