#include "core/json.hpp"

#include <format>

#include <boost/json/value.hpp>

#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::core {
namespace {

std::string make_base64_name(std::string_view name) { return std::format("{}_base64", name); }

const boost::json::string* find_string(const boost::json::object& object, std::string_view name) {
  const boost::json::value* field = object.if_contains(name);
  if (field == nullptr || field->is_null()) return nullptr;
  if (!field->is_string()) throw FormatError(std::format("\"{}\" must be a string or null", name));
  return &field->get_string();
}

}  // namespace

void set_bytes(boost::json::object& object, std::string_view name, std::optional<std::string_view> bytes) {
  if (!bytes) {
    object[name] = nullptr;
  } else if (is_utf8(*bytes)) {
    object[name] = *bytes;
  } else {
    object[make_base64_name(name)] = to_base64(*bytes);
  }
}

std::optional<std::string> get_bytes(const boost::json::object& object, std::string_view name) {
  const auto* text = find_string(object, name);
  const auto* encoded = find_string(object, make_base64_name(name));
  if (text != nullptr && encoded != nullptr) {
    throw FormatError(std::format(R"(give "{0}" or "{0}_base64", not both)", name));
  }
  if (text != nullptr) return std::string{*text};
  if (encoded == nullptr) return std::nullopt;
  auto bytes = from_base64(*encoded);
  if (!bytes) throw FormatError(std::format("\"{}_base64\" is not padded base64", name));
  return bytes;
}

boost::json::object to_json(const Record& record) {
  boost::json::object object;
  object["topic"] = record.topic;
  object["partition"] = record.partition.value_or(-1);
  object["offset"] = record.offset;
  object["timestamp"] = record.timestamp.value_or(Time{}).time_since_epoch().count();
  set_bytes(object, "key", record.key);
  set_bytes(object, "value", record.value);
  boost::json::array& headers = object["headers"].emplace_array();
  for (const Header& header : record.headers) {
    boost::json::object& fields = headers.emplace_back(boost::json::object{}).get_object();
    set_bytes(fields, "name", header.name);
    set_bytes(fields, "value", header.value);
  }
  return object;
}

}  // namespace layby::core
