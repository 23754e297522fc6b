#pragma once

#include <optional>
#include <string>
#include <utility>

#include <boost/describe/enum_to_string.hpp>
#include <boost/json/value.hpp>

/// The response bodies of docs/openapi.json. The server serializes them and the CLI parses them, with codec.hpp.
///
/// Each struct lists its fields with their JSON names in `visit_fields`. A std::optional is a nullable field. A field
/// that is added after a release must be a std::optional or an Omittable, because older servers do not send it.
namespace layby::ops::responses {

/// The base of every response struct.
struct Object {
  /// Fields from a newer server. Parsing collects them and serialization writes them back, so `--json` prints them.
  boost::json::object unknown_fields{};
};

/// A field that is absent from the JSON object when it has no value.
template <class T>
struct Omittable : std::optional<T> {
  using std::optional<T>::optional;
};

/// RFC 3339 text. It is not parsed with the response, since a record or a node can supply a time outside the calendar.
using Timestamp = std::string;

/// A nullable byte string. Its JSON field is NAME if it is null or UTF-8, and otherwise NAME_base64.
struct Bytes {
  std::optional<std::string> content{};
  /// Selects NAME_base64 for UTF-8 too, as for a truncated binary value.
  bool force_base64 = false;
};

/// An enumerator's name, which a newer server may take from outside `Enum`. Such a name equals no enumerator.
template <class Enum>
class OpenEnum {
 public:
  OpenEnum() = default;
  OpenEnum(Enum value) : name_(boost::describe::enum_to_string(value, "")) {}
  explicit OpenEnum(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] const std::string& get_name() const { return name_; }
  bool operator==(const OpenEnum&) const = default;

 private:
  std::string name_;
};

}  // namespace layby::ops::responses
