#include "ledger/redaction.hpp"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <format>
#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "core/key_text.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"
#include "ledger/cause_inference.hpp"
#include "ledger/messages.hpp"

namespace layby::ledger {

std::string replace_word(std::string_view text, std::string_view word, std::string_view replacement) {
  if (word.empty()) return std::string{text};
  const auto is_alphanumeric = [&](std::size_t index) {
    return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  const auto is_boundary = [&](std::size_t index) { return !is_alphanumeric(index - 1) || !is_alphanumeric(index); };
  std::string result;
  std::size_t copied_size = 0;
  for (std::size_t index = text.find(word); index != std::string_view::npos;) {
    const bool is_whole_word = is_boundary(index) && is_boundary(index + word.size());
    if (is_whole_word) {
      result.append(text.substr(copied_size, index - copied_size)).append(replacement);
      copied_size = index + word.size();
    }
    index = text.find(word, is_whole_word ? copied_size : index + 1);
  }
  return result.append(text.substr(copied_size));
}

KeyRedactor::KeyRedactor(std::string_view key)
    : is_numeric_(key.find_first_not_of("0123456789") == std::string_view::npos) {
  forms_ = {std::string{key}, core::format_whole_key(key), core::format_key(key),
            core::format_key(make_entry_key(key))};
  forms_.erase("");
  encoded_forms_ = forms_;
  for (const std::string& form : forms_) {
    const std::string quoted = boost::json::serialize(boost::json::string_view{form});
    encoded_forms_.insert(quoted.substr(1, quoted.size() - 2));
  }
}

bool KeyRedactor::may_occur_in(std::string_view encoded) const {
  return std::ranges::any_of(encoded_forms_, [&](const std::string& form) { return encoded.contains(form); });
}

std::string KeyRedactor::redact_text(std::string_view text) const {
  std::string result{text};
  for (const std::string& form : forms_) result = replace_word(result, form, erased_text);
  return result == text ? result : core::truncate_utf8(result, std::min(max_note_bytes, max_reason_bytes));
}

bool KeyRedactor::redact_reason(std::string& reason, std::optional<Cause>& cause) const {
  const Cause original = cause.or_else([&] { return infer_cause(reason); }).value_or(Cause{});
  const std::string cause_text = is_numeric_ && !original.named ? original.text : redact_text(original.text);
  const std::string redacted = reason.starts_with(original.text)
                                   ? cause_text + redact_text(std::string_view{reason}.substr(original.text.size()))
                                   : redact_text(reason);
  if (redacted == reason && cause_text == original.text) return false;
  reason = core::truncate_utf8(redacted, max_reason_bytes);
  if (cause) cause->text = cause_text;
  return true;
}

bool KeyRedactor::redact(Entry& entry) const {
  bool is_changed = redact_stored_reason(entry.first_reason, entry.first_cause);
  if (entry.latest_reason) is_changed |= redact_stored_reason(*entry.latest_reason, entry.latest_cause);
  if (entry.pending_removal) is_changed |= redact_in_place(entry.pending_removal->note);
  return is_changed;
}

bool KeyRedactor::redact(ParkedView& view) const {
  const bool is_first_changed = redact_reason(view.first_reason, view.first_cause);
  return redact_reason(view.reason, view.cause) || is_first_changed;
}

bool KeyRedactor::redact(Resolution& resolution) const { return redact_reason(resolution.reason, resolution.cause); }

// Any other answer's detail is layby's own text.
bool KeyRedactor::redact(Answer& answer) const {
  return answer.ref && answer.result == Answer::Result::failed && redact_reason(answer.detail, answer.cause);
}

bool KeyRedactor::redact(Action& action) const {
  const bool had_digests = action.previewed && !std::exchange(action.previewed->shards, {}).empty();
  return redact_in_place(action.note) || had_digests;
}

bool KeyRedactor::redact_archived(std::string& json) const try {
  if (!may_occur_in(json)) return false;
  boost::json::value archived = boost::json::parse(json);
  boost::json::object& fields = archived.as_object();
  std::string reason{fields.at("reason").as_string()};
  std::string note{fields.at("note").as_string()};
  std::optional<Cause> cause;
  if (const auto* text = fields.if_contains("failure_cause")) cause = Cause{std::string{text->as_string()}};
  const bool is_reason_changed = redact_reason(reason, cause);
  if (!redact_in_place(note) && !is_reason_changed) return false;

  fields["reason"] = reason;
  fields["note"] = note;
  if (cause) fields["failure_cause"] = cause->text;
  json = boost::json::serialize(archived);
  return true;
} catch (const boost::system::system_error& error) {
  throw FormatError(std::format("invalid archived record: {}", error.code().message()));
}

bool KeyRedactor::redact_in_place(std::string& text) const {
  const std::string original = std::exchange(text, redact_text(text));
  return text != original;
}

bool KeyRedactor::redact_stored_reason(std::string& reason, std::optional<CausePrefix>& prefix) const {
  std::optional<Cause> cause = extract_cause(reason, prefix);
  if (!redact_reason(reason, cause)) return false;
  if (cause) prefix->size = static_cast<std::uint32_t>(std::min(cause->text.size(), reason.size()));
  return true;
}

}  // namespace layby::ledger
