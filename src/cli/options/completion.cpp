#include "cli/options/completion.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include <boost/algorithm/string/split.hpp>

namespace layby::cli {
namespace {

std::vector<std::string> split_text(const std::string& text, char separator) {
  std::vector<std::string> parts;
  return boost::split(parts, text, [=](char c) { return c == separator; });
}

/// A type name such as "text|json" lists the choices. An upper-case name is a placeholder.
void add_choices(const Option& option, std::vector<Candidate>& candidates) {
  for (const std::string& choice : option.choices.empty() ? split_text(option.type_name, '|') : option.choices) {
    if (!choice.empty() && std::islower(choice.front()) != 0) candidates.push_back({.word = choice});
  }
}

/// The command and option that the consumed words select.
class CompletionState {
 public:
  explicit CompletionState(const Command& root) { enter_command(root); }

  void consume_word(const std::string& word) {
    if (std::exchange(pending_option_, nullptr) != nullptr) return;
    is_after_separator_ = is_after_separator_ || word == "--";
    const auto option = std::ranges::find_if(
        options_, [&](const Option* known) { return std::ranges::contains(split_text(known->names, ','), word); });
    if (option != options_.end() && (*option)->kind == Option::Kind::named) pending_option_ = *option;
    const auto child = std::ranges::find(command_->get_subcommands(), word, &Command::get_name);
    if (child != command_->get_subcommands().end()) return enter_command(*child);
    has_argument_ = has_argument_ || !word.starts_with('-');
  }

  [[nodiscard]] std::vector<Candidate> list_candidates(bool is_option_prefix) const {
    std::vector<Candidate> candidates;
    if (is_after_separator_) return candidates;
    if (pending_option_ != nullptr) {
      add_choices(*pending_option_, candidates);
    } else if (is_option_prefix) {
      for (const Option* option : options_) candidates.push_back({"--" + option->get_key(), option->help});
      candidates.push_back({"--help", "Print the help"});
    } else {
      for (const Command& child : command_->get_subcommands())
        candidates.push_back({child.get_name(), child.get_help()});
      const auto first = std::ranges::find(command_->get_options(), Option::Kind::positional, &Option::kind);
      if (first != command_->get_options().end() && (!has_argument_ || first->is_repeated))
        add_choices(*first, candidates);
    }
    return candidates;
  }

 private:
  void enter_command(const Command& command) {
    command_ = &command;
    for (const Option& option : command.get_options()) {
      if (option.names.starts_with('-')) options_.push_back(&option);
    }
  }

  const Command* command_ = nullptr;
  std::vector<const Option*> options_;
  const Option* pending_option_ = nullptr;
  bool has_argument_ = false;
  bool is_after_separator_ = false;
};

}  // namespace

std::vector<Candidate> get_completions(const Command& root, std::span<const std::string> words) {
  if (words.empty()) return {};
  CompletionState state{root};
  for (const std::string& word : words.first(words.size() - 1)) state.consume_word(word);
  std::vector<Candidate> candidates = state.list_candidates(words.back().starts_with('-'));
  std::erase_if(candidates, [&](const Candidate& candidate) { return !candidate.word.starts_with(words.back()); });
  return candidates;
}

}  // namespace layby::cli
