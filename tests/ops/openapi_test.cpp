// ReplicaClient::send_request validates every response of the other tests against the document.

#include "openapi.hpp"

#include <format>
#include <set>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "ops/api/routes.hpp"
#include "ops/formats/fields.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;
using NameSet = std::set<std::string>;

const json::value& get_schema(std::string_view name) {
  return get_openapi_document().at("components").at("schemas").at(name);
}

NameSet get_enum_values(const json::value& schema) {
  NameSet names;
  for (const json::value& name : schema.at("enum").as_array()) {
    names.insert(boost::algorithm::to_lower_copy(std::string{name.as_string()}));
  }
  return names;
}

template <class Enum>
NameSet get_enumerator_names(NameSet names = {}) {
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto enumerator) { names.insert(enumerator.name); });
  return names;
}

TEST(OpenApi, RoutesAndRolesMatchTheServer) {
  NameSet implemented;
  for (const Endpoint& endpoint : list_endpoints()) {
    const char* role = !endpoint.required_access                  ? "anyone"
                       : endpoint.required_access == Access::view ? "viewer"
                                                                  : "operator";
    implemented.insert(
        std::format("{} {} {}", boost::algorithm::to_lower_copy(std::string{endpoint.method}), endpoint.path, role));
  }
  NameSet documented;
  for (const auto& [path, methods] : get_openapi_document().at("paths").as_object()) {
    for (const auto& [method, operation] : methods.as_object()) {
      const json::value* role = operation.as_object().if_contains("x-role");
      documented.insert(
          std::format("{} {} {}", method.data(), path.data(), role != nullptr ? role->as_string().c_str() : "anyone"));
    }
  }
  EXPECT_THAT(documented, testing::ContainerEq(implemented));
}

TEST(OpenApi, EnumerationsMatchTheServer) {
  EXPECT_EQ(get_enum_values(get_schema("ActionKind")), get_enumerator_names<Action::Kind>());
  EXPECT_EQ(get_enum_values(get_schema("Outcome")), get_enumerator_names<Outcome>());
  EXPECT_EQ(get_enum_values(get_schema("Status")), get_enumerator_names<Status>({"resolved"}));
  EXPECT_EQ(get_enum_values(get_schema("Result")), get_enumerator_names<Answer::Result>({"pending"}));
  EXPECT_EQ(get_enum_values(get_schema("Job").at("properties").at("state")), get_enumerator_names<Job::State>());
}

TEST(OpenApi, AResponseThatViolatesItsSchemaIsDetected) {
  const auto count_violations = [](const char* point) {
    return find_schema_violations(json::parse(std::format(R"({{"step":1,"points":[{}]}})", point)),
                                  get_schema("Series"))
        .size();
  };
  EXPECT_EQ(count_violations(R"({"at":"2027-01-02T15:04:05Z","parked":1,"resolved":0})"), 0U);
  EXPECT_EQ(count_violations(R"({"at":"2027-01-02T15:04:05Z","parked":1})"), 1U);
  EXPECT_EQ(count_violations(R"({"at":"2027-01-02T15:04:05Z","parked":1,"resolved":0,"more":0})"), 1U);
  EXPECT_EQ(count_violations(R"({"at":"today","parked":"1","resolved":null})"), 3U);
  EXPECT_EQ(find_schema_violations("stuck", get_schema("Status")).size(), 1U);
}

}  // namespace
}  // namespace layby::ops
