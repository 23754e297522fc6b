#pragma once

#include <format>
#include <string>
#include <string_view>
#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "broker/backend.hpp"
#include "ledger/described_json.hpp"
#include "ops/formats/fields.hpp"

// The JSON helpers that the log format and the command format share.

namespace layby::ledger::described {

template <>
inline constexpr bool is_flat<ops::ActionRecord> = true;
template <>
inline constexpr bool is_flat<ops::Alert> = true;
template <>
inline constexpr bool is_flat<ops::LastAlert> = true;

}  // namespace layby::ledger::described

namespace layby::ops {

inline constexpr int format_version = 1;

/// Throws IntegrityError for a newer format, and what Boost.JSON throws.
inline boost::json::value parse_versioned(std::string_view bytes, boost::json::storage_ptr storage = {}) {
  boost::json::value document = boost::json::parse(bytes, std::move(storage));
  if (const auto version = document.at("version").to_number<std::int64_t>(); version > format_version) {
    throw IntegrityError(std::format("a record of ops has format version {}, and this layby reads up to {}: upgrade it",
                                     version, format_version));
  }
  return document;
}

inline Record make_json_record(const broker::TopicPartition& partition, std::string key,
                               const boost::json::object& value) {
  return {.topic = partition.topic,
          .key = std::move(key),
          .value = boost::json::serialize(value),
          .partition = partition.partition};
}

}  // namespace layby::ops
