#include "ops/causes/visibility.hpp"

#include <cstddef>

#include "ledger/cause_inference.hpp"

namespace layby::ops {

Cause resolve_cause(std::string_view reason, const std::optional<Cause>& cause) {
  if (cause) return *cause;
  return ledger::infer_cause(reason).value_or(Cause{reason.empty() ? "" : "unspecified cause"});
}

std::string get_visible_reason(const std::string& reason, const std::optional<Cause>& cause, Visibility visibility) {
  return visibility == Visibility::details ? reason : resolve_cause(reason, cause).text;
}

std::string get_visible_detail(const Answer& answer, Visibility visibility) {
  // Without a `ref`, a failure is that of an erasure, and the text is layby's own.
  const bool is_reason = answer.cause || (answer.result == Answer::Result::failed && answer.ref);
  return is_reason ? get_visible_reason(answer.detail, answer.cause, visibility) : answer.detail;
}

std::optional<std::string> get_visible_outage(const ShardSummary& summary, Visibility visibility) {
  if (!summary.outage) return std::nullopt;
  if (const auto& detail = summary.outage_detail) {
    return visibility == Visibility::causes || detail->empty() ? *summary.outage : *summary.outage + ": " + *detail;
  }
  if (visibility == Visibility::details) return summary.outage;

  // A publisher that omits `outage_detail` has the whole reason in `outage`, perhaps after a count of failures.
  constexpr std::string_view count_suffix = " records in a row failed, the last with: ";
  const std::string_view outage = *summary.outage;
  const std::size_t digit_count = outage.find_first_not_of("0123456789");
  const bool has_count = digit_count != std::string_view::npos && outage.substr(digit_count).starts_with(count_suffix);
  const std::size_t reason_start = has_count ? digit_count + count_suffix.size() : 0;
  return std::string{outage.substr(0, reason_start)} + resolve_cause(outage.substr(reason_start), std::nullopt).text;
}

}  // namespace layby::ops
