#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "layby/record.hpp"

/// Moves a value's extension section (see extensions.hpp) into and out of its record's header.
namespace layby::ledger {

inline constexpr std::string_view extension_header = "ext";

/// Does nothing for an empty section.
inline void attach_extensions(Record& record, std::string section) {
  if (!section.empty()) record.headers.push_back({std::string{extension_header}, std::move(section)});
}

/// The extension section of a Record or RecordView; empty if it has none.
template <class AnyRecord>
std::string_view find_extensions(const AnyRecord& record) {
  for (const auto& header : record.headers) {
    if (header.name == extension_header && header.value) return *header.value;
  }
  return {};
}

}  // namespace layby::ledger
