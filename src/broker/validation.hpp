#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"

/// Limits and validation that both backends share.
namespace layby::broker {

/// Younger records are not compacted, so that a reader with less lag sees every record.
inline constexpr Duration compaction_lag = std::chrono::minutes{1};
/// A record that was replaced or deleted is compacted away after about this long, even if its topic is idle.
inline constexpr Duration compaction_deadline = std::chrono::hours{1};
/// A reader that pauses for longer may miss a deletion.
inline constexpr Duration tombstone_retention = std::chrono::hours{24};

/// librdkafka cannot read a record's headers if there are more.
inline constexpr std::size_t max_header_count = 100'000;

/// Throws ConfigError unless Kafka allows the name.
void check_topic_name(std::string_view name);

/// Throws ConfigError.
void check_names(const Names& names);

/// Throws ConfigError if `role` is not a valid id, or lacks a non-default `names.prefix`.
void check_role(const Names& names, std::string_view role);

/// Throws ConfigError.
void check_topic_spec(const TopicSpec& spec);

/// Throws ConfigError for a role or group that is empty, too long or contains a NUL. `kind` is "role" or "group".
void check_id(std::string_view kind, std::string_view id);

/// Throws ConfigError for an invalid topic name, a negative partition, too many headers or a NUL in a header's name.
void check_record(const Record& record);

/// Throws RefusedError if a topic with these settings would reject the record.
void check_record_for_topic(const Record& record, const TopicSettings& settings);

/// Throws RefusedError if a topic with these settings would reject the record's timestamp at the time `now`.
void check_timestamp(const Record& record, const TopicSettings& settings, Time now);

/// The total size of the key, value and headers.
std::size_t get_record_bytes(const Record& record);

/// A writer that rejects every commit after its first failure.
class FailStopWriter : public FencedWriter {
 public:
  std::vector<Offset> commit(std::span<const Record> records) final;

 private:
  virtual std::vector<Offset> commit_transaction(std::span<const Record> records) = 0;

  bool has_failed_ = false;
};

}  // namespace layby::broker
