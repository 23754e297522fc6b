#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <boost/json/object.hpp>

#include "cli/ops/client.hpp"
#include "ops/api/responses/entry_summary.hpp"
#include "ops/api/responses/records.hpp"

/// Reads held records, and converts records for export.
namespace layby::cli {

/// Calls `visit` in order for the first `limit` records that the open `entry` held when it was fetched. Returns the
/// number of calls, which is lower if records were delivered or skipped since.
std::uint64_t for_each_held_record(OpsClient& client, const responses::EntrySummary& entry, std::uint64_t limit,
                                   const std::function<void(responses::HeldRecord)>& visit);

/// Returns the input of `layby produce --json`, which rejects unknown fields. `record` must have its value and headers.
boost::json::object to_export_json(const responses::RecordFields& record);

/// `layby parked export`. Throws Error if the entry is resolved, or no longer holds all its records.
void export_entry(const OpsOptions& options, const std::string& id);

}  // namespace layby::cli
