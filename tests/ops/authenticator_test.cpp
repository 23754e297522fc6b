#include "ops/access/authenticator.hpp"

#include <gmock/gmock.h>

#include "ops/access/request_quota.hpp"
#include "ops/http_error.hpp"

namespace layby::ops {
namespace {

class AuthenticatorTest : public testing::Test {
 protected:
  /// Returns "NAME ROLE", or the status of the HttpError. The Host header defaults to that of the public URL.
  [[nodiscard]] std::string authenticate(http::Fields headers, const std::string& method = "GET",
                                         const std::string& peer = "10.1.2.3") const {
    headers.push_back({"Host", "layby.example"});
    try {
      const Principal principal =
          authenticator_.authenticate({.method = method, .headers = std::move(headers), .peer = peer});
      return principal.name + (principal.access == Access::operate ? " operator" : " viewer");
    } catch (const HttpError& error) {
      return std::to_string(error.get_status());
    }
  }

  const http::Field operator_header{"X-User", "ann"};
  const http::Field viewer_header{"x-user", "bob"};
  const http::Field json_header{"Content-Type", "application/json"};

 private:
  static TokenStore make_tokens() {
    TokenStore tokens;
    tokens.add_token("secret", {"deploy", Access::operate});
    return tokens;
  }

  Authenticator authenticator_{make_tokens(),
                               SignOnOptions{.proxies = {http::Network::parse("10.1.2.0/24")},
                                             .identity_header = "X-User",
                                             .operators = {"ann"},
                                             .groups_header = "X-Groups",
                                             .operator_groups = {"on-call"}},
                               http::parse_url("https://layby.example")};
};

TEST_F(AuthenticatorTest, ProxyUsersAreViewersUnlessListedAsOperators) {
  EXPECT_EQ(authenticate({operator_header}), "ann operator");
  EXPECT_EQ(authenticate({viewer_header}), "bob viewer");
  EXPECT_EQ(authenticate({viewer_header, {"X-Groups", "staff, on-call"}}), "bob operator");
  EXPECT_EQ(authenticate({viewer_header, {"X-Groups", "not-on-call,,on-call-2"}}), "bob viewer");
}

TEST_F(AuthenticatorTest, IdentityHeadersAreTrustedOnlyFromTheProxy) {
  EXPECT_EQ(authenticate({operator_header}, "GET", "::ffff:10.1.2.3"), "ann operator");
  EXPECT_EQ(authenticate({operator_header, {"X-Forwarded-For", "10.1.2.3"}}, "GET", "10.1.3.3"), "401");
  EXPECT_EQ(authenticate({}), "401");
  EXPECT_EQ(authenticate({{"X-User", ""}, {"X-Groups", "on-call"}}), "401");
}

TEST_F(AuthenticatorTest, AnIdentityMustBeOneLineOfText) {
  EXPECT_EQ(authenticate({operator_header, viewer_header}), "400");
  EXPECT_EQ(authenticate({viewer_header, {"X-Groups", "on-call"}, {"X-Groups", "staff"}}), "400");
  EXPECT_EQ(authenticate({{"X-User", "ann\x9b"}}), "400");
  EXPECT_EQ(authenticate({{"X-User", std::string(257, 'a')}}), "400");
}

TEST_F(AuthenticatorTest, AValidTokenTakesPrecedenceAndWorksFromAnyAddress) {
  EXPECT_EQ(authenticate({{"Authorization", "bearer secret"}, {"Host", "other"}, viewer_header}, "POST", "10.9.9.9"),
            "deploy operator");
  EXPECT_EQ(authenticate({{"Authorization", "Bearer the-proxys-own"}, viewer_header}), "bob viewer");
  EXPECT_EQ(authenticate({{"Authorization", "Bearer wrong"}}), "401");
}

TEST_F(AuthenticatorTest, CrossSiteRequestsAreRejected) {
  const http::Field own_origin{"Origin", "https://layby.example"};
  EXPECT_EQ(authenticate({operator_header, json_header, own_origin, {"Sec-Fetch-Site", "same-origin"}}, "POST"),
            "ann operator");
  for (const char* method : {"GET", "POST", "DELETE"}) {
    for (const char* site : {"cross-site", "same-site"}) {
      EXPECT_EQ(authenticate({operator_header, json_header, {"Sec-Fetch-Site", site}}, method), "403")
          << method << site;
    }
    for (const char* origin :
         {"null", "http://layby.example", "https://layby.example:444", "https://layby.example.b"}) {
      EXPECT_EQ(authenticate({operator_header, json_header, {"Origin", origin}}, method), "403") << method << origin;
    }
  }
  EXPECT_EQ(authenticate({operator_header, {"Content-Type", "text/plain; application/json"}}, "POST"), "415");
  EXPECT_EQ(authenticate({operator_header}, "POST"), "415");
  EXPECT_EQ(authenticate({operator_header, {"Content-Type", "application/octet-stream"}}, "POST"),
            authenticate({operator_header}));
}

TEST_F(AuthenticatorTest, CrossSiteNavigationIsAllowedOnlyForATopLevelGet) {
  const auto navigate = [&](const char* destination, const char* method) {
    return authenticate({operator_header,
                         {"Sec-Fetch-Site", "cross-site"},
                         {"Sec-Fetch-Mode", "navigate"},
                         {"Sec-Fetch-Dest", destination}},
                        method);
  };
  EXPECT_EQ(navigate("document", "GET"), "ann operator");
  EXPECT_EQ(navigate("iframe", "GET"), "403");
  EXPECT_EQ(navigate("document", "POST"), "403");
}

TEST_F(AuthenticatorTest, AnotherHostHeaderIsRejected) {
  EXPECT_EQ(authenticate({operator_header, {"Host", "LAYBY.example:8443"}}), "ann operator");
  for (const char* host : {"rebound.example:8420", "127.0.0.1:8420", "", "layby.example.b"}) {
    EXPECT_EQ(authenticate({operator_header,
                            {"Host", host},
                            {"X-Forwarded-Host", "layby.example"},
                            {"Sec-Fetch-Site", "same-origin"}}),
              "403")
        << host;
  }
}

TEST(Quota, NeitherOneCallerNorAllViewersCanBlockOperators) {
  RequestQuota quota;
  std::vector<std::shared_ptr<void>> open_requests;
  const auto exhaust_quota = [&](const Principal& principal) {
    for (int i = 0; i < RequestQuota::max_requests_per_caller; ++i)
      open_requests.push_back(quota.admit_request(principal));
    EXPECT_THROW(std::ignore = quota.admit_request(principal), HttpError);
  };
  exhaust_quota({"script", Access::operate});
  exhaust_quota({"wall", Access::view});
  exhaust_quota({"hall", Access::view});
  EXPECT_THROW(std::ignore = quota.admit_request({"bob", Access::view}), HttpError);
  EXPECT_NO_THROW(std::ignore = quota.admit_request({"ann", Access::operate}));
  open_requests.pop_back();
  EXPECT_NO_THROW(std::ignore = quota.admit_request({"hall", Access::view}));
}

}  // namespace
}  // namespace layby::ops
