#include <string>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "http/server.hpp"
#include "support/process.hpp"

namespace layby::cli {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Runs commands against a fake ops of another release.
class OpsResponseTest : public testing::Test {
 protected:
  /// The fake responds to every request with `body`.
  static test::ProcessResult run_with_response(const test::Strings& arguments, const std::string& body) {
    const http::Server server{{.listen = "127.0.0.1:0"}, http::RequestHandler{[&](const http::Request&) {
                                return http::Response{200, {}, body};
                              }}};
    return test::run_process(test::make_layby_command(arguments, {"--ops", server.get_url()}));
  }

  static std::string make_status_body(const std::string& subscription) {
    return R"({"replica": "r", "leader": "r", "trouble": null, "now": "2027-01-01T00:00:00.000Z", "region": "eu",
               "subscriptions": [)" +
           subscription + "]}";
  }
};

TEST_F(OpsResponseTest, StatusKeepsUnknownFieldsAndEnumerators) {
  const std::string subscription = R"({
    "service": "shop", "subscription": "default", "state": "migrating", "parked": 3,
    "statuses": {"exhausted": 1, "quarantined": 2}, "held": 5, "oldest": null, "lag": 0, "heard_at": null,
    "split_keys": 0, "warning": null, "shard_count": 1, "labels": {"team": ["a", "b"]},
    "shards": [{"shard": 0, "owner": "n", "term": 1, "lag": 0, "paused": false, "outage": null, "problem": null,
                "throttling": null, "undelivered": 0, "heard_at": "2027-01-01T00:00:00.000Z", "interval": 30000,
                "silent_since": null, "stopped_at": null, "slow_keys": [], "load": 0.5}]})";
  const test::ProcessResult table = run_with_response({"status"}, make_status_body(subscription));
  EXPECT_EQ(table.status, 0) << table.err;
  EXPECT_THAT(table.out, AllOf(HasSubstr("shop/default"), HasSubstr("migrating")));

  const test::ProcessResult lines = run_with_response({"status", "--json"}, make_status_body(subscription));
  ASSERT_EQ(lines.status, 0) << lines.err;
  EXPECT_EQ(boost::json::parse(lines.out), boost::json::parse(subscription));
}

TEST_F(OpsResponseTest, StatusAcceptsOnlyTheFieldsOfTheFirstRelease) {
  const test::ProcessResult result = run_with_response({"status"}, make_status_body(R"({
    "service": "shop", "subscription": "default", "state": "running", "parked": 0, "statuses": {}, "held": 0,
    "oldest": null, "lag": 0, "heard_at": null, "shard_count": 1,
    "shards": [{"shard": 0, "owner": "n", "term": 1, "lag": 0, "paused": false, "outage": null, "problem": null,
                "undelivered": 0, "heard_at": "2027-01-01T00:00:00.000Z", "interval": 30000, "silent_since": null}]})"));
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr("running"), HasSubstr("1/1")));
}

TEST_F(OpsResponseTest, ExportOmitsUnknownFieldsThatProduceWouldReject) {
  const test::ProcessResult result =
      run_with_response({"archive", "export"}, R"({"next": null, "total": 1, "records": [{
    "topic": "orders", "partition": 1, "offset": 2, "timestamp": 3, "key_base64": "/w==", "value": null,
    "headers": [{"name": "h", "value": "v", "size": 1}], "value_bytes": 0, "service": "shop", "subscription": "default",
    "entry": "e", "cause": "expired", "by": "", "note": "", "action": "a", "reason": "", "at": "", "schema_id": 7}]})");
  EXPECT_EQ(result.out, R"({"topic":"orders","partition":1,"offset":2,"timestamp":3,"key_base64":"/w==","value":null,)"
                        R"("headers":[{"name":"h","value":"v"}]})"
                        "\n")
      << result.err;
}

TEST_F(OpsResponseTest, MissingOrMistypedFieldIsNamed) {
  for (const char* body : {R"({"scheduled": 0, "draining": 0, "resolved": 0})",
                           R"({"attention": "1", "scheduled": 0, "draining": 0, "resolved": 0})"}) {
    const test::ProcessResult result = run_with_response({"parked", "queues"}, body);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, AllOf(HasSubstr("invalid response from ops"), HasSubstr(R"("attention")")));
  }
}

}  // namespace
}  // namespace layby::cli
