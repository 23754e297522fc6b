#include "importer/dead_letter.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "broker/wire.hpp"
#include "core/number.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"
#include "ledger/messages.hpp"

namespace layby::importer {
namespace {

using Text = std::string_view;

/// One framework's header names. Those of the origin and of the exception each follow a prefix.
struct HeaderFormat {
  Text origin;
  bool binary_numbers;
  Text consumer;
  Text exception;
  /// In order of preference.
  std::array<Text, 2> classes;
  Text message;
};

constexpr Text streams_prefix = "__streams.errors.";
constexpr Text spring_group = "kafka_dlt-original-consumer-group";
constexpr std::array<HeaderFormat, 4> header_formats{{
    {"kafka_dlt-original-", true, spring_group, "kafka_dlt-exception-", {"cause-fqcn", "fqcn"}, "message"},
    {"kafka_original-", true, spring_group, "kafka_exception-", {"cause-fqcn", "fqcn"}, "message"},
    {"__connect.errors.",
     false,
     "__connect.errors.connector.name",
     "__connect.errors.exception.",
     {"class.name"},
     "message"},
    {streams_prefix, false, "", streams_prefix, {"exception"}, "message"},
}};

/// Where Spring reports a key that it could not decode.
constexpr std::array<Text, 2> key_exceptions{"kafka_dlt-key-exception-", "kafka_key-exception-"};

constexpr std::array<Text, 7> added_prefixes{"kafka_dlt-",           "kafka_original-", "kafka_exception-",
                                             "kafka_key-exception-", "retry_topic-",    "__connect.errors.",
                                             "__streams.errors."};

bool has_name(const HeaderView& header, Text prefix, Text suffix) {
  return header.name.starts_with(prefix) && header.name.substr(prefix.size()) == suffix;
}

// Each hop appends its headers, so the first origin is the original one and the last exception the latest.

std::optional<Text> find_first_header(std::span<const HeaderView> headers, Text prefix, Text suffix) {
  const auto match =
      std::ranges::find_if(headers, [&](const HeaderView& candidate) { return has_name(candidate, prefix, suffix); });
  return match == headers.end() ? std::nullopt : match->value;
}

Text find_last_header(std::span<const HeaderView> headers, Text prefix, Text suffix) {
  const auto match = std::find_if(headers.rbegin(), headers.rend(),
                                  [&](const HeaderView& candidate) { return has_name(candidate, prefix, suffix); });
  return match == headers.rend() ? Text{} : match->value.value_or("");
}

template <class Number>
std::optional<Number> parse_header_number(std::optional<Text> bytes, bool binary) {
  if (!bytes || (binary && bytes->size() != sizeof(Number))) return std::nullopt;
  const auto number = binary ? std::optional{broker::wire::Reader{*bytes, "a header"}.read_integer<Number>()}
                             : core::parse_number<Number>(*bytes);
  return number >= 0 ? number : std::nullopt;
}

/// Spring puts its wrapper's message first, which is the same for every failure and would displace the cause's.
Text strip_listener_prefix(Text message) {
  for (const Text delimiter : {"' threw exception; ", "Listener failed; "}) {
    const std::size_t index = message.find(delimiter);
    if (message.starts_with("Listener ") && index != Text::npos) return message.substr(index + delimiter.size());
  }
  return message;
}

std::string format_reason(std::span<const HeaderView> headers, const HeaderFormat& header_format) {
  for (const Text prefix : {header_format.exception, key_exceptions[0], key_exceptions[1]}) {
    Text type = find_last_header(headers, prefix, header_format.classes[0]);
    if (type.empty() && !header_format.classes[1].empty())
      type = find_last_header(headers, prefix, header_format.classes[1]);
    const Text message = strip_listener_prefix(find_last_header(headers, prefix, header_format.message))
                             .substr(0, 2 * ledger::max_reason_bytes);
    if (type.empty() && message.empty()) continue;
    return core::truncate_utf8(std::format("{}{}{}", type, type.empty() || message.empty() ? "" : ": ", message),
                               ledger::max_reason_bytes);
  }
  return "imported from a dead-letter topic, with no reason given";
}

}  // namespace

DeadLetterMetadata parse_dead_letter(const RecordView& record) {
  const std::span<const HeaderView> headers = record.headers.span();
  const HeaderFormat* header_format = nullptr;
  for (auto header = headers.begin(); header != headers.end() && header_format == nullptr; ++header) {
    const auto* match = std::ranges::find_if(
        header_formats, [&](const HeaderFormat& candidate) { return has_name(*header, candidate.origin, "topic"); });
    if (match != header_formats.end()) header_format = match;
  }
  if (header_format == nullptr)
    throw FormatError("no header of Spring Kafka, Kafka Connect or Kafka Streams names the origin");

  const auto origin = [&](Text name) { return find_first_header(headers, header_format->origin, name); };
  const auto partition = parse_header_number<Partition>(origin("partition"), header_format->binary_numbers);
  const auto offset = parse_header_number<Offset>(origin("offset"), header_format->binary_numbers);
  if (!partition || !offset) {
    throw FormatError(std::format("the header {}{} is missing, or is not a {} number", header_format->origin,
                                  partition ? "offset" : "partition",
                                  header_format->binary_numbers ? "binary" : "decimal"));
  }

  // Kafka Streams has released the source record's bytes by the time that a send fails.
  if (header_format->origin == streams_prefix && !record.key && !record.value) {
    throw FormatError(
        "Kafka Streams wrote no key and no value, as after a failed send; read the record from its source offset");
  }

  const auto timestamp = parse_header_number<std::int64_t>(origin("timestamp"), header_format->binary_numbers);
  DeadLetterMetadata metadata{.source = {std::string{origin("topic").value_or("")}, *partition, *offset},
                              .timestamp = timestamp ? Time{Duration{*timestamp}} : record.timestamp,
                              .reason = format_reason(headers, *header_format)};
  if (const auto consumer =
          header_format->consumer.empty() ? std::nullopt : find_first_header(headers, header_format->consumer, "")) {
    metadata.consumer = *consumer;
  }
  std::ranges::copy_if(headers, std::back_inserter(metadata.headers), [](const HeaderView& header) {
    return std::ranges::none_of(added_prefixes, [&](Text prefix) { return header.name.starts_with(prefix); });
  });
  return metadata;
}

}  // namespace layby::importer
