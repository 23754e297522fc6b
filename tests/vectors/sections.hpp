#pragma once

#include <functional>
#include <map>
#include <string_view>

#include <boost/json/value.hpp>

namespace layby::vectors {

/// True if layby's result matches one case. Throws if the case does not have its section's schema.
using Check = std::function<bool(const boost::json::value&)>;

/// By section name. A nested section has a dotted name, such as token_text.valid.
const std::map<std::string_view, Check>& get_checks();

}  // namespace layby::vectors
