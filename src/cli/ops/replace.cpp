#include "cli/ops/replace.hpp"

#include <format>
#include <print>

#include <boost/json/parse.hpp>

#include "cli/io/text_file.hpp"
#include "cli/ops/actions.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/outcomes.hpp"
#include "cli/ops/sender.hpp"
#include "core/ids.hpp"
#include "core/text.hpp"
#include "ops/api/request_context.hpp"
#include "ops/api/responses/entries.hpp"
#include "ops/api/responses/records.hpp"
#include "ops/model/model.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;

bool has_byte_order_mark(std::string_view bytes) {
  return bytes.starts_with("\xEF\xBB\xBF") || bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

bool is_json_document(std::string_view bytes) {
  boost::system::error_code error;
  return json::parse(bytes, error, {}, {.max_depth = 256, .numbers = json::number_precision::none}).is_structured();
}

/// A value is never converted, so this rejects the accidental changes that editors and shells make.
void validate_replacement(const std::string& value, const responses::HeldRecord& original) {
  const std::string original_value = original.value.value().content.value_or("");
  const char* defect = nullptr;
  if (value.empty()) {
    defect = "is empty";
  } else if (has_byte_order_mark(value) && !has_byte_order_mark(original_value)) {
    defect = "starts with a byte order mark, and the original does not (save it as UTF-8 without one)";
  } else if (!original.is_truncated && is_json_document(original_value) && !is_json_document(value)) {
    defect = "is not valid JSON, and the original is";
  }
  if (defect != nullptr) throw ConfigError(std::format("the value file {}: correct it, or add --as-is", defect));
}

void print_comparison(const responses::EntrySummary& entry, const responses::HeldRecord& original,
                      const std::string& value) {
  std::print(stderr, "{}\n{}", format_entry_table({&entry, 1}),
             format_table({{"Now", format_count(original.value_bytes, "byte", "bytes"),
                            format_bytes(original.value.value().content, max_shown_value_bytes)},
                           {"Corrected", format_count(value.size(), "byte", "bytes"),
                            format_bytes(value, max_shown_value_bytes)}}));
}

responses::ActionProgress send_replacement(OpsClient& client, const OpsOptions& options, const std::string& id,
                                           const std::string& note, const std::string& value) {
  const std::string action_id = core::generate_uuid();
  const auto post = [&](const std::string& wait) {
    const http::Fields query{{"action", action_id}, {"note", note}, {"user", get_user_name()}, {"wait", wait}};
    return ActionOutcomes{client.post_bytes<responses::ActionProgress>({"entries", id, "replace"}, query, value)};
  };
  return wait_for_outcomes(client, 1, options.timeout, post).front();
}

}  // namespace

void replace_value(const OpsOptions& options, const ActionOptions& action, const std::string& id,
                   const ReplaceArguments& arguments) {
  check_note(action.note);
  const ops::EntryVersion version = ops::EntryVersion::parse(id);
  const std::string value = read_file(arguments.value_file, ops::max_value_bytes);
  OpsClient client{options};
  const auto entry = client.get<responses::EntryDetail>({"entries", version.entry});
  if (const auto conflict = find_version_conflict(version, entry)) {
    print_rejection(options, version.to_string(), *conflict);
    return require_all_done(0, 1);
  }
  const auto page = client.get<responses::HeldRecordPage>(
      {"entries", version.entry, "held"},
      {{"from", std::to_string(version.head)}, {"limit", "1"}, {"bytes", "4000000"}});
  if (page.records.empty() || page.records.front().index != version.head) {
    throw Error("the key has just moved on to another record: look at it again");
  }
  const responses::HeldRecord& original = page.records.front();
  if (!arguments.skip_validation) validate_replacement(value, original);

  print_comparison(entry, original, value);
  const std::string description =
      std::format("archive the record at offset {} of {} [{}], and deliver the corrected one in its place",
                  original.offset, core::escape_control_chars(entry.topic), original.partition);
  if (!confirm_action(action, description)) return;
  warn_if_unattended(client.get<responses::Overview>({"status"}), {entry.subscription.text()});
  responses::ActionProgress outcome = send_replacement(client, options, version.to_string(), action.note, value);
  if (outcome.result == responses::ActionResult::pending) {
    outcome.detail = format_timeout_detail(options, entry.subscription.text());
  }
  print_outcome(options, version.to_string(), outcome);
  if (outcome.result == responses::ActionResult::failed) {
    throw Error(std::format("the record was replaced, and the corrected one failed too: its id is now {}",
                            outcome.entry ? outcome.entry->versioned_id : ""));
  }
  require_all_done(is_done(outcome) ? 1 : 0, 1);
}

}  // namespace layby::cli
