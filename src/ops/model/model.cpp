#include "ops/model/model.hpp"

#include <algorithm>
#include <format>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/describe/enum_to_string.hpp>

#include "core/number.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"
#include "ledger/fields.hpp"
#include "ledger/redaction.hpp"

namespace layby::ops {
namespace {

/// Removes `separator` and the following number from the start of `text`, if both are present.
std::optional<std::uint64_t> consume_field(std::string_view& text, char separator) {
  if (!text.starts_with(separator)) return std::nullopt;
  std::string_view remainder = text.substr(1);
  const auto number = core::consume_number<std::uint64_t>(remainder);
  if (number) text = remainder;
  return number;
}

EntryVersion with_range(EntryVersion version, std::uint64_t head, std::uint64_t tail) {
  version.head = head;
  if (tail > head) version.tail = tail;
  return version;
}

}  // namespace

// An entry that never had a key keeps its reason between the erasure of its held records and its own.
bool Entry::is_erased() const {
  return resolution && resolution->outcome == Outcome::erased && !view.ref.key && view.reason == ledger::erased_text;
}

const Answer* ActionRecord::get_verdict() const {
  if (!is_answered() || is_erasing()) return nullptr;
  const auto unsuccessful =
      std::ranges::find_if(answers, [](const Answer& answer) { return answer.result != Answer::Result::done; });
  return unsuccessful == answers.end() ? &answers.front() : &*unsuccessful;
}

EntryVersion EntryVersion::from(const Entry& entry) {
  // A draining entry can briefly hold no record, and every action must still accept its id.
  if (entry.is_open() && entry.view.tail > 0) return {entry.id, entry.generation, entry.view.head, entry.view.tail};
  return with_range({entry.id, entry.generation}, entry.is_open() ? entry.view.head : 0, entry.view.tail);
}

EntryVersion EntryVersion::from(const ActionRecord& action) {
  const EntryVersion version{action.entry, action.generation};
  return action.request ? with_range(version, action.request->head, action.request->tail) : version;
}

EntryVersion EntryVersion::parse(std::string_view text) {
  constexpr std::size_t id_length = 20;
  EntryVersion version{std::string{text.substr(0, text.find_first_not_of("0123456789abcdef"))}};
  std::string_view remainder = text.substr(version.entry.size());
  version.generation = consume_field(remainder, '.').value_or(0);
  if (const auto head = consume_field(remainder, '@')) {
    version.head = *head;
    version.tail = consume_field(remainder, ':');
  }
  if (version.entry.size() != id_length || !remainder.empty()) {
    throw ConfigError(std::format("'{}' is not an entry's id: copy one from `layby parked list`, or search with --key",
                                  core::escape_control_chars(core::truncate_utf8(text, 80))));
  }
  return version;
}

std::string EntryVersion::to_string() const {
  std::string text = entry;
  if (generation > 0) text += std::format(".{}", generation);
  if (head > 0 || tail) text += std::format("@{}", head);
  if (tail) text += std::format(":{}", *tail);
  return text;
}

std::string get_outcome_name(Outcome outcome) {
  return boost::algorithm::to_upper_copy(std::string{boost::describe::enum_to_string(outcome, "")});
}

}  // namespace layby::ops
