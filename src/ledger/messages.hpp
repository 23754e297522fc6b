#pragma once

#include <string>
#include <string_view>

#include <boost/json/fwd.hpp>

#include "layby/ledger.hpp"

/// The JSON messages between services and ops. Both command topics carry an OpsMessage; in a subscription's, the
/// body is always an Action.
namespace layby::ledger {

using MessageBody = decltype(OpsMessage::body);

inline constexpr std::string_view system_operator = "system:ledger";
inline constexpr std::size_t max_reason_bytes = 4096;
inline constexpr std::size_t max_note_bytes = 4096;
inline constexpr std::size_t max_operator_bytes = 256;

std::string encode(const OpsMessage& message);

/// Throws FormatError.
OpsMessage decode_message(std::string_view bytes);

/// The message for partition 0 of `topic`, keyed so that compaction keeps the latest of each parking and kind.
Record to_record(const OpsMessage& message, std::string topic);

/// A message by `system:ledger` whose request id is a digest of its content and of `salt`.
OpsMessage make_system_message(MessageBody body, std::string_view salt = {});

/// The JSON of one body, for each type that a body can have, and for RetrySpec and Previewed.
template <class Body>
boost::json::value to_json(const Body& body);

/// Throws FormatError.
template <class Body>
Body from_json(const boost::json::value& json);

/// The shards that answer an action: that of its entry, the one that it names, or all.
std::vector<Partition> get_target_shards(const Action& action, int shards);

/// Throws ConfigError for an action that is incomplete or exceeds a limit.
void validate(const Action& action);

/// Throws ConfigError.
void validate(const RetrySpec& spec);

}  // namespace layby::ledger
