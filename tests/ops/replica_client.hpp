#pragma once

#include <string>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <gtest/gtest.h>

#include "http/client.hpp"
#include "openapi.hpp"
#include "ops/service.hpp"
#include "samples.hpp"
#include "support/wait.hpp"

namespace layby::ops {

namespace json = boost::json;

inline std::string get_string(const json::value& value) { return std::string{value.as_string()}; }

/// An ops replica, and an HTTP client for it.
class ReplicaClient {
 public:
  ReplicaClient(const Broker& broker, const std::string& context, Duration keep_resolved = 24h)
      : service(broker, make_options(context, keep_resolved)), client_(http::parse_url(service.get_url())) {}

  /// Retries while the replica responds with 503.
  http::Response send_request(http::Request request, const std::string& token = "operator-token") {
    if (!token.empty()) request.headers.push_back({"Authorization", "Bearer " + token});
    http::Response response;
    EXPECT_TRUE(
        test::wait_until([&] { return (response = client_.send_and_wait(request, 60s).response).status != 503; }));
    EXPECT_EQ(find_schema_violations(request, response), std::vector<std::string>{})
        << request.method << " " << request.target;
    return response;
  }
  json::value get_json(const std::string& target) { return json::parse(send_request({.target = target}).body); }
  json::value post_json(const std::string& target, const json::object& body) {
    return json::parse(send_request({"POST", target, {}, json::serialize(body)}).body);
  }
  json::value submit_action(const json::object& action, const std::string& wait = "0s") {
    const std::string body = json::serialize(json::object{{"actions", json::array{json::value(action)}}});
    return json::parse(send_request({"POST", "/v1/actions?wait=" + wait, {}, body}).body).at("actions").at(0);
  }

  /// Returns "open", "absent" or the outcome.
  std::string get_entry_state(const ParkedView& view) {
    const json::object entry = get_json("/v1/entries/" + get_entry_id(view)).as_object();
    return entry.contains("error") ? "absent" : entry.contains("outcome") ? get_string(entry.at("outcome")) : "open";
  }
  bool wait_for_entry_state(const ParkedView& view, const std::string& expected_state) {
    return test::wait_until([&] { return get_entry_state(view) == expected_state; });
  }

  Service service;

 private:
  static ServiceOptions make_options(const std::string& context, Duration keep_resolved) {
    ServiceOptions options{.context = context, .listen = "127.0.0.1:0", .keep_resolved = keep_resolved};
    options.tokens.add_token("operator-token", {"on-call", Access::operate});
    options.tokens.add_token("viewer-token", {"wall", Access::view});
    return options;
  }

  http::Client client_;
};

}  // namespace layby::ops
