#include "cli/io/record_line.hpp"

#include <algorithm>
#include <format>

#include <boost/json/parser.hpp>
#include <boost/json/value.hpp>

#include "core/json.hpp"
#include "core/number.hpp"
#include "core/spelling.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;

constexpr std::string_view whitespace = " \t\r\n";
constexpr std::string_view record_syntax = R"(a record reads {"key": ..., "value": ..., "headers": [...]})";

/// Parses a JSON object and keeps each member's source text, since a parsed number would lose digits.
class MemberParser {
 public:
  struct Member {
    std::string name;
    json::value value;
    std::string_view text;
  };

  explicit MemberParser(std::string_view line) : line_(line), remaining_(line) {}

  std::vector<Member> parse_members() {
    std::vector<Member> members;
    if (!consume('{')) throw FormatError(std::format("not a JSON object; {}, on one line", record_syntax));
    while (!consume('}')) {
      if (!members.empty() && !consume(',')) throw_syntax_error("expected ',' or '}'");
      const json::value name = parse_value();
      if (!name.is_string() || !consume(':')) throw_syntax_error("expected a name in quotes and ':'");
      skip_whitespace();
      const std::string_view start = remaining_;
      Member& member = members.emplace_back(Member{.name = std::string{name.get_string()}, .value = parse_value()});
      member.text = start.substr(0, start.size() - remaining_.size());
      member.text = member.text.substr(0, member.text.find_last_not_of(whitespace) + 1);
    }
    skip_whitespace();
    if (!remaining_.empty()) throw_syntax_error("more follows the record; put one record on each line");
    return members;
  }

 private:
  void skip_whitespace() {
    remaining_.remove_prefix(std::min(remaining_.find_first_not_of(whitespace), remaining_.size()));
  }

  bool consume(char character) {
    skip_whitespace();
    if (!remaining_.starts_with(character)) return false;
    remaining_.remove_prefix(1);
    return true;
  }

  json::value parse_value() {
    boost::system::error_code error;
    parser_.reset();
    remaining_.remove_prefix(parser_.write_some(remaining_, error));
    if (error) throw_syntax_error(error.message());
    return parser_.release();
  }

  [[noreturn]] void throw_syntax_error(std::string_view reason) const {
    throw FormatError(std::format("not valid JSON at column {}: {}", line_.size() - remaining_.size() + 1, reason));
  }

  std::string_view line_;
  std::string_view remaining_;
  json::parser parser_{{}, {.max_depth = 256, .numbers = json::number_precision::none}};
};

void check_fields(const json::object& object, std::initializer_list<std::string_view> allowed_names,
                  std::string_view syntax) {
  for (const auto& field : object) {
    if (std::ranges::find(allowed_names, std::string_view{field.key()}) == allowed_names.end()) {
      throw FormatError(std::format("unknown field \"{}\"{}; {}", core::truncate_utf8(field.key(), 80),
                                    core::format_suggestion(field.key(), {allowed_names.begin(), allowed_names.end()}),
                                    syntax));
    }
  }
}

std::vector<Header> parse_headers(const json::value* list) {
  constexpr std::string_view syntax = R"(headers read [{"name": "...", "value": "..."}])";
  if (list == nullptr || list->is_null()) return {};
  if (!list->is_array()) throw FormatError(std::string{syntax});
  std::vector<Header> headers;
  for (const json::value& item : list->get_array()) {
    if (!item.is_object()) throw FormatError(std::string{syntax});
    check_fields(item.get_object(), {"name", "name_base64", "value", "value_base64"}, syntax);
    const auto name = core::get_bytes(item.get_object(), "name");
    if (!name) throw FormatError(std::format("a header has no name; {}", syntax));
    headers.push_back({.name = *name, .value = core::get_bytes(item.get_object(), "value")});
  }
  return headers;
}

/// Returns nothing unless the line's topic is `destination_topic`. The "partition" field holds its source text.
std::optional<Partition> parse_partition(const json::object& fields, std::string_view destination_topic) {
  const json::value* topic = fields.if_contains("topic");
  const json::value* text = fields.if_contains("partition");
  if (topic == nullptr || *topic != json::value(destination_topic) || text == nullptr || text->is_null())
    return std::nullopt;
  const auto partition = core::parse_number<Partition>(text->get_string());
  if (!partition) {
    throw FormatError(
        std::format("partition={} is not a partition number", core::truncate_utf8(text->get_string(), 80)));
  }
  return partition;
}

}  // namespace

std::string unescape_separator(std::string_view text) {
  std::string separator;
  while (!text.empty()) {
    const auto byte = text.starts_with("\\x") && text.size() >= 4 ? core::from_hex(text.substr(2, 2)) : std::nullopt;
    const bool is_two_characters = text.starts_with("\\t") || text.starts_with("\\\\");
    separator += byte ? byte->front() : text.starts_with("\\t") ? '\t' : text.front();
    text.remove_prefix(byte ? 4 : is_two_characters ? 2 : 1);
  }
  if (separator.empty()) throw ConfigError(R"(-K needs a separator, such as : or \t)");
  return separator;
}

Record parse_keyed_line(std::string_view line, std::string_view separator) {
  const std::size_t position = line.find(separator);
  if (position == std::string_view::npos) {
    throw FormatError(
        std::format("no '{}' ends the key; add one, or use --json for a record without a key", separator));
  }
  return {.key = std::string{line.substr(0, position)}, .value = std::string{line.substr(position + separator.size())}};
}

Record parse_json_line(std::string_view line, std::optional<std::string_view> destination_topic) {
  json::object fields;
  for (MemberParser::Member& member : MemberParser{line}.parse_members()) {
    const bool is_stored_verbatim = (member.name == "key" || member.name == "value" || member.name == "partition") &&
                                    !member.value.is_string() && !member.value.is_null();
    if (!fields.emplace(member.name, is_stored_verbatim ? json::value(member.text) : std::move(member.value)).second) {
      throw FormatError(std::format("\"{}\" is given twice", core::truncate_utf8(member.name, 80)));
    }
  }
  check_fields(fields,
               {"key", "key_base64", "value", "value_base64", "headers", "topic", "partition", "offset", "timestamp"},
               record_syntax);
  // A null value deletes its key from a compacted topic, so it must be explicit.
  if (!fields.contains("value") && !fields.contains("value_base64")) {
    throw FormatError(R"(the record has no "value"; write "value": null for a tombstone)");
  }
  return {.key = core::get_bytes(fields, "key"),
          .value = core::get_bytes(fields, "value"),
          .headers = parse_headers(fields.if_contains("headers")),
          .partition = destination_topic ? parse_partition(fields, *destination_topic) : std::nullopt};
}

}  // namespace layby::cli
