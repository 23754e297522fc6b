#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "broker/backend.hpp"
#include "ops/model/model.hpp"

/// The record formats of an ops context's two topics. docs/formats.md describes the bytes.
namespace layby::ops {

/// The names that belong to one context.
struct Topics {
  Topics(const Names& names, std::string_view context);

  [[nodiscard]] std::vector<broker::TopicSpec> get_specs() const;

  broker::TopicPartition commands;
  broker::TopicPartition log;
  std::string role;
};

/// Ops ignores an entry with a longer key.
inline constexpr std::size_t max_key_bytes = 32 * 1024;

inline constexpr std::string_view entry_prefix = "entry/";
inline constexpr std::string_view action_prefix = "action/";
inline constexpr std::string_view shard_prefix = "shard/";
inline constexpr std::string_view job_prefix = "job/";
inline constexpr std::string_view part_prefix = "part/";
inline constexpr std::string_view bucket_prefix = "series/";
/// In the command topic.
inline constexpr std::string_view job_command_prefix = "order/";

std::string get_log_key(const ShardId& shard);
std::string get_log_key(const JobPart& part);
std::string get_log_key(const Bucket& bucket);

Record to_record(const Change& change, const Topics& topics);

/// None for a kind of record that a later version added. Throws FormatError, or IntegrityError for a newer format.
std::optional<Change> decode_change(std::string_view bytes);

/// Makes the leader store its cursor. Once the cursor passes this record, the view of the replica that sent it is
/// current.
struct Sync {};

using Command = std::variant<OpsMessage, Request, JobCommand, Sync>;

Record to_record(const Request& request, const Topics& topics);
Record to_record(const JobCommand& command, const Topics& topics);
Record to_record(Sync sync, const Topics& topics);

/// Truncates long texts to their limits. Throws FormatError, also for a name or key that no log record could hold.
Command decode_command(const RecordView& record);

}  // namespace layby::ops
