#include "handlers/cloud_event.hpp"

#include <algorithm>
#include <map>
#include <string>

#include <boost/url/encode.hpp>
#include <boost/url/grammar/ci_string.hpp>
#include <boost/url/grammar/lut_chars.hpp>
#include <boost/url/grammar/vchars.hpp>

#include "core/text.hpp"
#include "core/time.hpp"
#include "http/url.hpp"

namespace layby::handlers {
namespace {

namespace grammar = boost::urls::grammar;

bool consists_of(std::string_view text, std::string_view allowed) {
  return !text.empty() && text.find_first_not_of(allowed) == std::string_view::npos;
}

std::string encode_attribute(std::string_view text) {
  static constexpr auto unescaped_chars = grammar::lut_chars{grammar::vchars} - "\"%";
  return boost::urls::encode(text, unescaped_chars);
}

/// `name=value&name=value`, with no `=` for a null value.
std::string encode_headers(std::span<const HeaderView> headers) {
  std::string text;
  for (const HeaderView& header : headers) {
    if (&header != headers.data()) text += '&';
    text += http::percent_encode(header.name);
    if (header.value) text += '=' + http::percent_encode(*header.value);
  }
  return text;
}

/// The last value of the record header `name`, if it is a valid HTTP header value in ASCII.
std::optional<std::string_view> find_forwardable_header(std::span<const HeaderView> headers, std::string_view name) {
  std::optional<std::string_view> value;
  for (const HeaderView& header : headers) {
    if (grammar::ci_is_equal(header.name, name)) value = header.value;
  }
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  if (value && !value->empty() && http::is_header_value(*value) && std::ranges::all_of(*value, is_ascii)) return value;
  return std::nullopt;
}

/// Adds the attributes of a record that is a CloudEvent in Kafka's binary mode. Returns false for any other.
bool add_record_attributes(const Delivery& delivery, http::RequestText& request) {
  std::map<std::string_view, std::string_view> attributes;
  for (const HeaderView& header : delivery.headers()) {
    if (!header.name.starts_with("ce_") || !header.value || !core::is_utf8(*header.value)) continue;
    const std::string_view name = header.name.substr(3);
    if (consists_of(name, "abcdefghijklmnopqrstuvwxyz0123456789") && name != "datacontenttype") {
      attributes[name] = *header.value;
    }
  }
  for (const std::string_view required : {"specversion", "id", "source", "type"}) {
    if (const auto attribute = attributes.find(required); attribute == attributes.end() || attribute->second.empty())
      return false;
  }
  // A receiver that has seen the original event must not take the corrected one for a duplicate.
  const std::string& correction = delivery.origin().correction;
  const std::string id = std::string{attributes["id"]} + (correction.empty() ? "" : ":" + correction);
  attributes["id"] = id;
  for (const auto& [name, value] : attributes) request.add("ce-" + std::string{name}, encode_attribute(value));
  return true;
}

void add_generated_attributes(const Delivery& delivery, const std::string& id, http::RequestText& request) {
  request.add("ce-specversion", "1.0");
  request.add("ce-id", id);
  request.add("ce-source", encode_attribute("/topics/" + delivery.topic()));
  request.add("ce-type", "layby.record");
  // Kafka takes any number as a timestamp, and RFC 3339 does not.
  constexpr Time timestamp_limit = std::chrono::sys_days{std::chrono::year{10'000} / 1 / 1};
  if (delivery.timestamp() >= Time{} && delivery.timestamp() < timestamp_limit) {
    request.add("ce-time", core::format_time(delivery.timestamp()));
  }
}

bool is_traceparent(std::string_view text) {
  if (text.size() < 55 || text[2] != '-' || text[35] != '-' || text[52] != '-') return false;
  const auto is_hex = [](std::string_view part) { return consists_of(part, "0123456789abcdef"); };
  const auto is_id = [&](std::string_view part) { return is_hex(part) && !consists_of(part, "0"); };
  const std::string_view version = text.substr(0, 2);
  const bool has_valid_suffix = text.size() == 55 || (version != "00" && text[55] == '-');
  return is_hex(version) && version != "ff" && is_id(text.substr(3, 32)) && is_id(text.substr(36, 16)) &&
         is_hex(text.substr(53, 2)) && has_valid_suffix;
}

}  // namespace

http::Fields get_trace_context(std::span<const HeaderView> headers) {
  const auto parent = find_forwardable_header(headers, "traceparent");
  if (!parent || !is_traceparent(*parent)) return {};
  http::Fields fields{{"traceparent", std::string{*parent}}};
  if (const auto state = find_forwardable_header(headers, "tracestate"))
    fields.push_back({"tracestate", std::string{*state}});
  return fields;
}

void add_cloud_event_headers(const Delivery& delivery, http::RequestText& request) {
  const auto headers = delivery.headers();
  const std::string id = encode_attribute(delivery.id());
  const std::string_view content_type =
      find_forwardable_header(headers, "content-type").value_or("application/octet-stream");
  request.add("Content-Type", content_type);
  constexpr std::string_view structured_mode_prefix = "application/cloudevents";
  if (!grammar::ci_is_equal(content_type.substr(0, structured_mode_prefix.size()), structured_mode_prefix) &&
      (headers.empty() || !add_record_attributes(delivery, request))) {
    add_generated_attributes(delivery, id, request);
  }
  for (const auto& [name, value] : get_trace_context(headers)) request.add(name, value);

  request.add("layby-id", id);
  request.add("layby-topic", http::percent_encode(delivery.topic()));
  request.add("layby-partition", std::to_string(delivery.partition()));
  request.add("layby-offset", std::to_string(delivery.offset()));
  request.add("layby-attempt", std::to_string(delivery.attempt()));
  request.add("layby-role", http::percent_encode(delivery.role()));
  request.add("layby-term", std::to_string(delivery.term().value));
  if (delivery.key()) request.add("layby-key", http::percent_encode(*delivery.key()));
  if (delivery.tombstone()) request.add("layby-tombstone", "true");
  if (!headers.empty()) request.add("layby-headers", encode_headers(headers));
}

}  // namespace layby::handlers
