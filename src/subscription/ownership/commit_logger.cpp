#include "subscription/ownership/commit_logger.hpp"

#include <format>
#include <utility>

#include "core/key_text.hpp"
#include "core/text.hpp"
#include "core/time.hpp"

namespace layby::subscription {

void CommitLogger::log_commit(const Commit& commit, const ShardSummary& summary) {
  const core::Logger& log = context_.node.log;
  const bool expose_details = context_.node.options.expose_details;
  if (const auto& [count, key, reason] = commit.parked; count > 0) {
    log.warning("{}: parked {}{}: {}", context_.id.text(),
                key ? std::format("the key '{}'", core::format_key(*key)) : "a record without a key",
                count > 1 ? std::format(" and {} more", count - 1) : "",
                core::truncate_utf8(expose_details ? reason.text : reason.get_cause_text(), 300));
  }
  if (commit.timeout_count > 0) {
    log.warning("{} shard {}: calls that timed out after {}: {}", context_.id.text(), shard_id_,
                core::format_duration(context_.options.timeout), commit.timeout_count);
  }
  if (summary.outage.has_value() == std::exchange(in_outage_, summary.outage.has_value())) return;
  if (summary.outage) {
    log.warning("{} shard {}: waits for the handler, which seems to be down: {}{}", context_.id.text(), shard_id_,
                *summary.outage,
                expose_details && summary.outage_detail != "" ? ": " + summary.outage_detail.value_or("") : "");
  } else {
    log.info("{} shard {}: the handler is back", context_.id.text(), shard_id_);
  }
}

}  // namespace layby::subscription
