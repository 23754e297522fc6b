#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "layby/record.hpp"

/// Names the transactional writer of a ledger command. librdkafka does not tell an uncommitted reader which
/// transaction a record belongs to.
namespace layby::ledger {

inline constexpr std::string_view transaction_header = "txn";

/// `writer` must identify one transactional id.
inline void attach_transaction_writer(Record& record, std::string writer) {
  record.headers.push_back({std::string{transaction_header}, std::move(writer)});
}

inline std::optional<std::string> find_transaction_writer(const RecordView& record) {
  for (const auto& header : record.headers) {
    if (header.name == transaction_header && header.value) return std::string{*header.value};
  }
  return std::nullopt;
}

}  // namespace layby::ledger
