#pragma once

#include <concepts>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/json/value.hpp>

#include "core/json.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"
#include "ops/api/responses/field_types.hpp"

/// Converts the response structs to and from JSON.
namespace layby::ops::responses {

template <std::derived_from<Object> Response>
boost::json::object to_json(Response response);

/// Throws FormatError if a required field is missing or a field has the wrong type.
template <std::derived_from<Object> Response>
Response from_json(boost::json::object object);

/// The visitor of `to_json`. It moves from the fields.
class FieldWriter {
 public:
  explicit FieldWriter(boost::json::object& object) : object_(object) {}

  template <class T>
  void operator()(std::string_view name, T& field) {
    object_[name] = encode(field);
  }
  template <class T>
  void operator()(std::string_view name, Omittable<T>& field) {
    if (field) (*this)(name, *field);
  }
  void operator()(std::string_view name, Bytes& field) {
    if (field.content && field.force_base64) {
      object_[std::string{name} + "_base64"] = core::to_base64(*field.content);
    } else {
      core::set_bytes(object_, name, field.content);
    }
  }

 private:
  template <class T>
  static boost::json::value encode(T& field) {
    if constexpr (std::derived_from<T, Object>) {
      return to_json(std::move(field));
    } else {
      return boost::json::value(std::move(field));
    }
  }
  template <class Enum>
  static boost::json::value encode(OpenEnum<Enum>& field) {
    return boost::json::value(field.get_name());
  }
  template <class T>
  static boost::json::value encode(std::optional<T>& field) {
    return field ? encode(*field) : boost::json::value{};
  }
  template <class T>
  static boost::json::value encode(std::vector<T>& field) {
    boost::json::array array;
    for (T& element : field) array.push_back(encode(element));
    return array;
  }

  boost::json::object& object_;
};

/// The visitor of `from_json`. It removes each field that it reads from the JSON object.
class FieldReader {
 public:
  explicit FieldReader(boost::json::object& object) : object_(object) {}

  template <class T>
  void operator()(std::string_view name, T& field) {
    // An absent field reads as null, which only a nullable type accepts.
    if (!decode(object_[name], field)) {
      throw FormatError(std::format("the field \"{}\" is missing or has the wrong type", name));
    }
    object_.erase(name);
  }
  template <class T>
  void operator()(std::string_view name, Omittable<T>& field) {
    const bool is_present =
        object_.contains(name) || (std::same_as<T, Bytes> && object_.contains(std::string{name} + "_base64"));
    if (is_present) (*this)(name, field.emplace());
  }
  void operator()(std::string_view name, Bytes& field) {
    field.content = core::get_bytes(object_, name);
    field.force_base64 = object_.erase(std::string{name} + "_base64") > 0;
    object_.erase(name);
  }

 private:
  // Each returns false if `value` has the wrong type.
  static bool decode(boost::json::value& value, boost::json::value& field) {
    field = std::move(value);
    return true;
  }
  static bool decode(boost::json::value& value, bool& field) {
    if (value.is_bool()) field = value.get_bool();
    return value.is_bool();
  }
  static bool decode(boost::json::value& value, std::string& field) {
    if (value.is_string()) field = std::string_view{value.get_string()};
    return value.is_string();
  }
  template <std::integral Number>
  static bool decode(boost::json::value& value, Number& field) {
    boost::system::error_code error;
    field = value.to_number<Number>(error);
    return !error;
  }
  template <class Enum>
  static bool decode(boost::json::value& value, OpenEnum<Enum>& field) {
    if (value.is_string()) field = OpenEnum<Enum>{std::string{value.get_string()}};
    return value.is_string();
  }
  template <std::derived_from<Object> Response>
  static bool decode(boost::json::value& value, Response& field) {
    if (value.is_object()) field = from_json<Response>(std::move(value.get_object()));
    return value.is_object();
  }
  template <class T>
  static bool decode(boost::json::value& value, std::optional<T>& field) {
    return value.is_null() || decode(value, field.emplace());
  }
  template <class T>
  static bool decode(boost::json::value& value, std::vector<T>& field) {
    if (!value.is_array()) return false;
    for (boost::json::value& element : value.get_array()) {
      if (!decode(element, field.emplace_back())) return false;
    }
    return true;
  }

  boost::json::object& object_;
};

template <std::derived_from<Object> Response>
boost::json::object to_json(Response response) {
  boost::json::object object;
  FieldWriter writer{object};
  response.visit_fields(writer);
  for (auto& field : response.unknown_fields) object.emplace(field.key(), std::move(field.value()));
  return object;
}

template <std::derived_from<Object> Response>
Response from_json(boost::json::object object) {
  Response response;
  FieldReader reader{object};
  response.visit_fields(reader);
  // Copying drops the capacity that the known fields occupied.
  response.unknown_fields.insert(object.begin(), object.end());
  return response;
}

}  // namespace layby::ops::responses
