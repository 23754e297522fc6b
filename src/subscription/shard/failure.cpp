#include "subscription/shard/failure.hpp"

#include <string_view>
#include <utility>

#include "core/text.hpp"
#include "ledger/cause_inference.hpp"
#include "ledger/messages.hpp"

namespace layby::subscription {
namespace {

constexpr std::string_view separator = ": ";

}  // namespace

std::string Reason::get_cause_text() const { return cause ? text.substr(0, cause->size) : "the handler failed"; }

std::optional<std::string> Reason::get_detail() const {
  if (!cause) return text;
  if (cause->size == text.size()) return std::nullopt;
  return text.substr(cause->size + separator.size());
}

Reason make_reason(const Verdict& verdict) {
  std::string text = core::truncate_utf8(verdict.reason, ledger::max_reason_bytes);
  const ledger::CausePrefix cause{static_cast<std::uint32_t>(text.size()), verdict.named_cause};
  if (!verdict.detail.empty() && text.size() + separator.size() < ledger::max_reason_bytes) {
    text += separator;
    text += core::truncate_utf8(verdict.detail, ledger::max_reason_bytes - text.size());
  }
  return {std::move(text), cause};
}

Reason make_dead_letter_reason(std::string text) {
  const auto to_prefix = [](const Cause& cause) {
    return ledger::CausePrefix{static_cast<std::uint32_t>(cause.text.size())};
  };
  const auto cause = ledger::infer_cause(text).transform(to_prefix);
  return {std::move(text), cause};
}

}  // namespace layby::subscription
