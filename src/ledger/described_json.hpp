#pragma once

#include <format>

#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/json/value.hpp>

#include "core/json.hpp"
#include "core/text.hpp"
#include "ledger/fields.hpp"
#include "ledger/messages.hpp"
#include "ledger/packing.hpp"

// Defines `to_json` and `from_json` for any type with wire names. Include it only for a type that messages.hpp lacks.
namespace layby::ledger {
namespace described {

namespace json = boost::json;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

/// Marks a type whose SubscriptionId is flattened into the fields "service" and "subscription".
template <class T>
inline constexpr bool is_flat = false;

template <class T>
void write(json::value& out, const T& value) {
  if constexpr (is_optional<T>) {
    if (value) write(out, *value);
  } else if constexpr (std::is_same_v<T, AggregateRef>) {
    json::object& object = out.emplace_object();
    write(object["topic"], value.topic);
    core::set_bytes(object, "key", value.key);
    write(object["parking"], value.parking);
  } else if constexpr (std::is_same_v<T, Erasure>) {
    core::set_bytes(out.emplace_object(), "key", value.key);
    write(out.get_object()["archive_end"], value.archive_end);
    if (value.entry) write(out.get_object()["entry"], value.entry);
  } else if constexpr (is_vector<T>) {
    json::array& list = out.emplace_array();
    for (const auto& item : value) write(list.emplace_back(nullptr), item);
  } else if constexpr (std::is_same_v<T, Term>) {
    out = value.value;
  } else if constexpr (std::is_same_v<T, Time>) {
    out = value.time_since_epoch().count();
  } else if constexpr (std::is_same_v<T, Duration>) {
    out = value.count();
  } else if constexpr (std::is_same_v<T, std::string>) {
    // An external ledger may hold invalid UTF-8, which JSON does not allow.
    core::is_utf8(value) ? out = value : out = core::truncate_utf8(value, std::string::npos);
  } else if constexpr (std::is_enum_v<T>) {
    out = boost::describe::enum_to_string(value, "");
  } else if constexpr (wire::Struct<T>) {
    json::object& object = out.emplace_object();
    object.reserve(boost::mp11::mp_size<wire::Fields<T>>::value);
    for_each_field<T>([&](auto field) {
      const auto& member = value.*field.pointer;
      if constexpr (is_flat<T> && std::is_same_v<decltype(member), const SubscriptionId&>) {
        write(object["service"], member.service);
        write(object["subscription"], member.name);
      } else if constexpr (decltype(field)::omit_if_empty) {
        if (member != std::remove_cvref_t<decltype(member)>{}) write(object[field.name], member);
      } else {
        write(object[field.name], member);
      }
    });
  } else {
    out = value;
  }
}

template <class T>
void read(const json::value& in, T& value);

template <class T>
void read_field(const json::value& in, std::string_view name, T& value) {
  try {
    const json::value* field = in.as_object().if_contains(name);
    const bool may_be_absent = is_optional<T> || is_vector<T>;
    if (field == nullptr && !may_be_absent) throw FormatError("required field is missing");
    if (field != nullptr) read(*field, value);
  } catch (const boost::system::system_error& error) {
    throw FormatError(std::format("{}: {}", name, error.code().message()));
  } catch (const FormatError& error) {
    throw FormatError(std::format("{}: {}", name, error.what()));
  }
}

template <class T>
void read(const json::value& in, T& value) {
  if constexpr (is_optional<T>) {
    if (!in.is_null()) read(in, value.emplace(typename T::value_type{}));
  } else if constexpr (std::is_same_v<T, AggregateRef>) {
    read_field(in, "topic", value.topic);
    value.key = core::get_bytes(in.as_object(), "key");
    read_field(in, "parking", value.parking);
  } else if constexpr (std::is_same_v<T, Erasure>) {
    value.key = core::get_bytes(in.as_object(), "key");
    read_field(in, "archive_end", value.archive_end);
    read_field(in, "entry", value.entry);
  } else if constexpr (is_vector<T>) {
    for (const json::value& item : in.as_array()) read(item, value.emplace_back());
  } else if constexpr (std::is_same_v<T, Term>) {
    read(in, value.value);
  } else if constexpr (std::is_same_v<T, Time> || std::is_same_v<T, Duration>) {
    value = T{Duration{in.to_number<Duration::rep>()}};
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.as_string();
  } else if constexpr (std::is_same_v<T, bool>) {
    value = in.as_bool();
  } else if constexpr (std::is_enum_v<T>) {
    if (!boost::describe::enum_from_string(in.as_string().c_str(), value)) throw FormatError("unknown enumerator name");
  } else if constexpr (wire::Struct<T>) {
    for_each_field<T>([&](auto field) {
      auto& member = value.*field.pointer;
      if constexpr (is_flat<T> && std::is_same_v<decltype(member), SubscriptionId&>) {
        read_field(in, "service", member.service);
        read_field(in, "subscription", member.name);
      } else {
        read_field(in, field.name, member);
      }
    });
  } else {
    value = in.to_number<T>();
  }
}

}  // namespace described

template <class T>
boost::json::value to_json(const T& body) {
  boost::json::value out;
  described::write(out, body);
  return out;
}

template <class T>
T from_json(const boost::json::value& json) {
  T body;
  described::read(json, body);
  return body;
}

}  // namespace layby::ledger
