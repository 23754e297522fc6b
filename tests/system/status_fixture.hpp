#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <boost/json/serialize.hpp>

#include "http/client.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {

/// Reads the status through the API, which is faster to poll than the command line.
class StatusFixture : public SystemFixture {
 protected:
  /// The 5 s that a state may take, and as much again for a loaded machine. A heartbeat takes 30 s.
  static constexpr std::chrono::seconds state_timeout{10};

  /// The status is 0 if `address` does not answer.
  [[nodiscard]] http::Response send_request(const std::string& address, http::Request request) const {
    request.headers.push_back({"Authorization", "Bearer " + operator_environment.environment.at("LAYBY_TOKEN")});
    const auto result =
        http::Client{http::parse_url("http://" + address)}.send_and_wait(request, std::chrono::seconds{60});
    return result.kind == http::Result::Kind::responded ? result.response : http::Response{0};
  }

  /// Null until ops knows the subscription.
  [[nodiscard]] boost::json::value get_status() const {
    const http::Response response = send_request(ops_address, {.target = "/v1/status"});
    if (response.status != 200) return nullptr;
    const auto subscriptions = boost::json::parse(response.body).at("subscriptions").as_array();
    return subscriptions.empty() ? boost::json::value{} : subscriptions.front();
  }

  [[nodiscard]] testing::AssertionResult wait_for_state(const std::string& state, std::chrono::seconds timeout,
                                                        std::optional<std::int64_t> lag = {}) const {
    boost::json::value status;
    const auto matches = [&] {
      status = get_status();
      return !status.is_null() && get_string_field(status, "state") == state && (!lag || status.at("lag") == *lag);
    };
    const bool matched = wait_until(matches, timeout);
    return testing::AssertionResult{matched} << boost::json::serialize(status);
  }

  /// For a node that is still starting.
  [[nodiscard]] testing::AssertionResult wait_until_running() const {
    return wait_for_state("running", std::chrono::seconds{60});
  }

  /// Appends `record_count` records with distinct keys to each of the four partitions of `destination`.
  void produce_records(const std::string& destination, int record_count) const {
    std::vector<Record> records;
    for (Partition partition = 0; partition < 4; ++partition) {
      for (int index = 0; index < record_count; ++index) {
        records.push_back(
            {.topic = destination, .key = make_unique_name("key"), .value = "value", .partition = partition});
      }
    }
    broker().produce(records);
  }
};

}  // namespace layby::test
