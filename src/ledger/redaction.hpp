#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "ledger/formats.hpp"

namespace layby::ledger {

inline constexpr std::string_view erased_text = "[erased]";

/// Returns `text` with `replacement` for each occurrence of `word` that is not part of a longer alphanumeric word.
std::string replace_word(std::string_view text, std::string_view word, std::string_view replacement);

/// Replaces a record key, literal or as layby prints it, with `erased_text` wherever it is a whole word. Immutable.
class KeyRedactor {
 public:
  /// Matches nothing.
  KeyRedactor() = default;
  explicit KeyRedactor(std::string_view key);

  /// A fast test on a packed or JSON value. False means that none of its texts has the key.
  [[nodiscard]] bool may_occur_in(std::string_view encoded) const;
  [[nodiscard]] std::string redact_text(std::string_view text) const;

  // Each of these returns whether it changed its argument.

  /// A numeric key is kept in a cause that the handler did not name, where it is a status or an exit code.
  bool redact_reason(std::string& reason, std::optional<Cause>& cause) const;
  bool redact(Entry& entry) const;
  bool redact(ParkedView& view) const;
  bool redact(Resolution& resolution) const;
  bool redact(Answer& answer) const;
  /// Also removes the digests of the action's preview, which can confirm a guess of the key.
  bool redact(Action& action) const;
  /// `json` is a value of the archive. The record itself is not changed. Throws FormatError.
  bool redact_archived(std::string& json) const;

 private:
  bool redact_in_place(std::string& text) const;
  bool redact_stored_reason(std::string& reason, std::optional<CausePrefix>& prefix) const;

  std::set<std::string> forms_;
  /// `forms_`, and each of them as it is escaped in a JSON string.
  std::set<std::string> encoded_forms_;
  bool is_numeric_ = false;
};

}  // namespace layby::ledger
