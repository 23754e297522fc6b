#include "ops/access/token_throttle.hpp"

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "fake_service_fixture.hpp"
#include "ops/http_error.hpp"

namespace layby::ops {
namespace {

constexpr const char* long_token = "a-token-that-is-too-long-to-guess";

TEST(TokenThrottle, ThrottlesOneAddressUntilItsBurstRefills) {
  TokenThrottle throttle;
  for (int count = 0; count < TokenThrottle::failure_burst; ++count) {
    EXPECT_FALSE(throttle.is_throttled("2001:db8::1", base_time));
    throttle.record_failure("2001:db8::1", base_time);
  }
  EXPECT_TRUE(throttle.is_throttled("2001:db8::2", base_time));
  EXPECT_FALSE(throttle.is_throttled("2001:db8:1::1", base_time));
  EXPECT_FALSE(throttle.is_throttled("2001:db8::1", base_time + TokenThrottle::refill_interval));
}

TEST(TokenThrottle, BoundsTheDelayedRequestsOfAnAddress) {
  TokenThrottle throttle;
  std::vector<std::shared_ptr<void>> delayed(TokenThrottle::max_delayed_per_client);
  for (auto& reservation : delayed) reservation = throttle.reserve_delay("192.0.2.1", base_time);
  EXPECT_THROW(delayed.push_back(throttle.reserve_delay("192.0.2.1", base_time)), HttpError);
  EXPECT_TRUE(throttle.reserve_delay("192.0.2.2", base_time));
  delayed.pop_back();
  EXPECT_TRUE(throttle.reserve_delay("192.0.2.1", base_time));
}

class WrongTokens : public FakeServiceFixture {
 protected:
  static http::Field make_header(const std::string& token) { return {"Authorization", "Bearer " + token}; }

  int get_status(const http::Request& request) { return client_.send_and_wait(request, 60s).response.status; }

  /// Sends `request` until the burst is used up, and expects 401 each time.
  void exhaust_burst(const http::Request& request) {
    for (int count = 0; count < TokenThrottle::failure_burst; ++count) ASSERT_EQ(get_status(request), 401);
  }

  void expect_delayed(const http::Request& request, int expected_status) {
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(get_status(request), expected_status);
    EXPECT_GE(std::chrono::steady_clock::now() - start, TokenThrottle::delay);
  }

 private:
  [[nodiscard]] ServiceOptions make_options() const {
    ServiceOptions options{
        .context = context,
        .listen = "127.0.0.1:0",
        .sign_on = SignOnOptions{.proxies = {http::Network::parse("127.0.0.1")}, .identity_header = "X-User"},
        .public_url = http::parse_url("http://127.0.0.1")};
    options.tokens.add_token("short");
    options.tokens.add_token(long_token);
    return options;
  }

  Service service_{broker(), make_options()};
  http::Client client_{http::parse_url(service_.get_url())};
};
LAYBY_ON_EMBEDDED(WrongTokens);

TEST_P(WrongTokens, AreDelayedWhileValidCredentialsStillWork) {
  exhaust_burst({.target = "/v1/me", .headers = {make_header("wrong")}});
  expect_delayed({.target = "/v1/me", .headers = {make_header("wrong")}}, 429);
  expect_delayed({.target = "/v1/me", .headers = {make_header("short")}}, 200);
  EXPECT_EQ(get_status({.target = "/v1/me", .headers = {make_header(long_token)}}), 200);
  EXPECT_EQ(get_status({.target = "/v1/me", .headers = {{"X-User", "ann"}}}), 200);
  EXPECT_EQ(get_status({.target = "/healthz", .headers = {make_header("wrong")}}), 200);
}

TEST_P(WrongTokens, AreDelayedAtSignIn) {
  exhaust_burst({"POST", "/session", {make_header("wrong")}});
  expect_delayed({"POST", "/session", {make_header("wrong")}}, 429);
  EXPECT_EQ(get_status({"POST", "/session", {make_header(long_token)}}), 204);
}

TEST_P(WrongTokens, AreDelayedAsCookies) {
  const auto make_request = [](const std::string& token) {
    return http::Request{.target = "/",
                         .headers = {{"Cookie", "layby_console=" + TokenStore::derive_session_cookie(token)}}};
  };
  exhaust_burst(make_request("wrong"));
  expect_delayed(make_request("wrong"), 401);
  expect_delayed(make_request("short"), 200);
}

TEST(TokenCredential, ALongTokenFromTheProxyIsNotAFailure) {
  TokenStore tokens;
  tokens.add_token("short");
  const Authenticator authenticator{
      tokens, SignOnOptions{.proxies = {http::Network::parse("192.0.2.1")}, .identity_header = "X-User"},
      http::parse_url("https://layby.example")};
  const auto classify = [&](const std::string& token, const std::string& peer) {
    return authenticator.classify_credential(
        {.headers = {{"Authorization", "Bearer " + token}, {"X-User", "ann"}}, .peer = peer});
  };
  EXPECT_EQ(classify(long_token, "192.0.2.1"), Credential::unguessable);
  EXPECT_EQ(classify(long_token, "192.0.2.2"), Credential::wrong);
  EXPECT_EQ(classify("guess", "192.0.2.1"), Credential::wrong);
}

}  // namespace
}  // namespace layby::ops
