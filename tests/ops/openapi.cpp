#include "openapi.hpp"

#include <algorithm>
#include <regex>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "core/time.hpp"
#include "ops/api/routes.hpp"
#include "support/process.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;
using Violations = std::vector<std::string>;

const json::value& resolve_reference(const json::value& node) {
  const json::value* reference = node.as_object().if_contains("$ref");
  return reference != nullptr ? get_openapi_document().at_pointer(reference->as_string().subview(1)) : node;
}

bool has_type(const json::value& value, const json::value& type) {
  if (type.is_array())
    return std::ranges::any_of(type.get_array(), [&](const auto& alternative) { return has_type(value, alternative); });
  if (type == "integer") return value.is_int64() || value.is_uint64();
  return type == (value.is_bool() ? "boolean" : json::to_string(value.kind()));
}

bool is_time(std::string_view text) try {
  core::parse_time(text);
  return true;
} catch (const ConfigError&) {
  return false;
}

/// For keywords that do not descend into `value`.
bool satisfies_keyword(const json::value& value, std::string_view keyword, const json::value& rule) {
  if (keyword == "type") return has_type(value, rule);
  if (keyword == "enum") return std::ranges::count(rule.as_array(), value) > 0;
  if (keyword == "oneOf") {
    return std::ranges::count_if(rule.as_array(), [&](const auto& alternative) {
             return find_schema_violations(value, alternative).empty();
           }) == 1;
  }
  if (keyword == "format") return rule == "date-time" && (!value.is_string() || is_time(value.get_string()));
  if (keyword == "pattern") {
    return !value.is_string() || std::regex_search(value.get_string().c_str(), std::regex{rule.as_string().c_str()});
  }
  if (keyword == "minimum") return !value.is_number() || value.to_number<double>() >= rule.to_number<double>();
  if (keyword == "maximum") return !value.is_number() || value.to_number<double>() <= rule.to_number<double>();
  if (keyword == "minItems") return !value.is_array() || std::ssize(value.get_array()) >= rule.as_int64();
  if (keyword == "maxItems") return !value.is_array() || std::ssize(value.get_array()) <= rule.as_int64();
  return keyword == "description" || keyword == "default";
}

void validate_field_names(const json::object& fields, const json::object& schema, std::string_view keyword,
                          const std::string& path, Violations& violations) {
  if (keyword == "required") {
    for (const json::value& name : schema.at("required").as_array()) {
      if (!fields.contains(name.as_string())) violations.push_back(path + " lacks " + serialize(name));
    }
    return;
  }
  for (const auto& [name, field] : fields) {
    if (!schema.at("properties").as_object().contains(name))
      violations.push_back(path + "/" + name.data() + " is unknown");
  }
}

void validate_value(const json::value& value, const json::value& schema_node, const std::string& path,
                    Violations& violations) {
  const json::object& schema = resolve_reference(schema_node).as_object();
  const json::object empty_object;
  const json::object& fields = value.is_object() ? value.get_object() : empty_object;
  for (const auto& [keyword, rule] : schema) {
    if (keyword == "properties") {
      for (const auto& [name, field] : fields) {
        if (const auto* property = rule.as_object().if_contains(name))
          validate_value(field, *property, path + "/" + name.data(), violations);
      }
    } else if (keyword == "required" || (keyword == "additionalProperties" && rule == false)) {
      if (value.is_object()) validate_field_names(fields, schema, keyword, path, violations);
    } else if (keyword == "items") {
      for (std::size_t i = 0; value.is_array() && i < value.get_array().size(); ++i) {
        validate_value(value.at(i), rule, path + "/" + std::to_string(i), violations);
      }
    } else if (!satisfies_keyword(value, keyword, rule)) {
      violations.push_back(path + " violates " + keyword.data() + " " + serialize(rule) + ": " +
                           serialize(value).substr(0, 500));
    }
  }
}

void validate_body(const std::string& body, std::string_view type, const json::value& description,
                   const std::string& path, Violations& violations) {
  const json::value* content =
      resolve_reference(description).at("content").as_object().if_contains(type.substr(0, type.find(';')));
  if (content == nullptr) return violations.push_back(path + " is " + std::string{type});
  if (type == "application/json") validate_value(json::parse(body), content->at("schema"), path, violations);
}

}  // namespace

const json::value& get_openapi_document() {
  static const json::value file = json::parse(test::read_file(LAYBY_SOURCE_DIR "/docs/openapi.json"));
  return file;
}

Violations find_schema_violations(const json::value& value, const json::value& schema) {
  Violations violations;
  validate_value(value, schema, "", violations);
  return violations;
}

Violations find_schema_violations(const http::Request& request, const http::Response& response) {
  const http::Target target = http::parse_target(request.target);
  const Endpoint* endpoint = find_endpoint(request.method, target);
  if (endpoint == nullptr || request.method == "HEAD") return {};
  const json::object& operation = get_openapi_document()
                                      .at("paths")
                                      .at(endpoint->path)
                                      .at(boost::algorithm::to_lower_copy(request.method))
                                      .as_object();
  const bool is_accepted = response.status == 200;
  Violations violations;
  validate_body(response.body, response.find_header("Content-Type").value_or(""),
                operation.at("responses").at(is_accepted ? "200" : "default"), "the response", violations);
  if (!is_accepted) return violations;

  if (const json::value* body = operation.if_contains("requestBody"); body != nullptr) {
    const auto& types = body->at("content").as_object();
    validate_body(request.body, types.begin()->key(), *body, "the request", violations);
  }
  const json::value* parameters = operation.if_contains("parameters");
  for (const http::Field& field : target.query) {
    const auto has_name = [&](const json::value& alternative) {
      return resolve_reference(alternative).at("name").as_string() == field.name;
    };
    if (parameters == nullptr || std::ranges::none_of(parameters->as_array(), has_name)) {
      violations.push_back("the parameter " + field.name + " is unknown");
    }
  }
  return violations;
}

}  // namespace layby::ops
