#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "layby/ledger.hpp"

namespace layby::ops {

/// How much of a failure's reason a recipient gets.
enum class Visibility {
  causes,   ///< For viewers and alerts.
  details,  ///< For operators, and for everyone with --expose-details.
};

/// `cause` if it is set, else what can be inferred from `reason`, else a placeholder. The text holds no detail.
Cause resolve_cause(std::string_view reason, const std::optional<Cause>& cause);

/// `reason`, or only the text of its cause.
std::string get_visible_reason(const std::string& reason, const std::optional<Cause>& cause, Visibility visibility);

/// `answer.detail`, or only its cause if it is a failure's reason.
std::string get_visible_detail(const Answer& answer, Visibility visibility);

/// The reason of the shard's outage, or only its cause. None without an outage.
std::optional<std::string> get_visible_outage(const ShardSummary& summary, Visibility visibility);

}  // namespace layby::ops
