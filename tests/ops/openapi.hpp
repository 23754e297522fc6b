#pragma once

#include <string>
#include <vector>

#include <boost/json/value.hpp>

#include "http/message.hpp"

/// Validates the API against docs/openapi.json.
namespace layby::ops {

const boost::json::value& get_openapi_document();

/// The violations of `schema` by `value`. An unsupported keyword is also a violation.
std::vector<std::string> find_schema_violations(const boost::json::value& value, const boost::json::value& schema);

/// The violations of the document by `response`, and by `request` if it was accepted.
std::vector<std::string> find_schema_violations(const http::Request& request, const http::Response& response);

}  // namespace layby::ops
