#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <boost/json/fwd.hpp>

#include "layby/record.hpp"

namespace layby::core {

/// Sets `name` to the text or to null, or `name`_base64 if the bytes are not UTF-8.
void set_bytes(boost::json::object& object, std::string_view name, std::optional<std::string_view> bytes);

/// Reads what `set_bytes` wrote; an absent field is null. Throws FormatError.
std::optional<std::string> get_bytes(const boost::json::object& object, std::string_view name);

/// The JSON form of a stored record in the command line and the ops API.
boost::json::object to_json(const Record& record);

}  // namespace layby::core
