#include <atomic>

#include "http/client.hpp"
#include "http/server.hpp"
#include "ops/access/request_quota.hpp"
#include "support/certificate.hpp"
#include "support/socket.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

class Access : public SystemFixture {
 protected:
  void start_ops_with(const Strings& options) {
    broker_arguments.insert(broker_arguments.end(), options.begin(), options.end());
    start_ops();
  }
  [[nodiscard]] http::Response send_request(const http::Request& request) const {
    return http::Client{http::parse_url("http://" + ops_address)}.send_and_wait(request, 60s).response;
  }
  [[nodiscard]] Socket send_raw_request(const std::string& request) const {
    Socket socket = Socket::connect_to(http::parse_address(ops_address).port);
    socket.write(request);
    return socket;
  }
};
LAYBY_ON_EMBEDDED(Access);

TEST_P(Access, ClientUsesTlsWithPrivateCa) {
  const Certificate server_certificate{temp_directory().path() / "own", "DNS:localhost,IP:127.0.0.1"};
  const Certificate other_certificate{temp_directory().path() / "other"};
  operator_environment = {.environment = {{"XDG_STATE_HOME", temp_directory().path()}}};
  const Process ops_process{make_layby_command({"ops", "--listen", ops_address, "--context", context, "--tls-cert",
                                                server_certificate.pem, "--tls-key", server_certificate.key},
                                               broker_arguments),
                            operator_environment};
  const auto run_status = [&](const std::string& url, const Strings& more) {
    return run_process(make_layby_command({"status", "--ops", url}, more), operator_environment);
  };
  const std::string url = "https://" + ops_address;
  ASSERT_TRUE(wait_until([&] { return run_status(url, {"--ops-ca", server_certificate.pem}).status == 0; }))
      << ops_process.read_stderr();
  EXPECT_EQ(
      run_status("https://localhost" + ops_address.substr(ops_address.find(':')), {"--ops-ca", server_certificate.pem})
          .status,
      0);
  EXPECT_THAT(run_status(url, {}).err, HasSubstr("--ops-ca"));
  EXPECT_THAT(run_status(url, {"--ops-ca", other_certificate.pem}).err, HasSubstr("certificate was refused"));
  EXPECT_THAT(run_status(ops_address, {}).err, HasSubstr("ops requires TLS"));
}

TEST_P(Access, PlaintextTokenToRemoteHostRequiresPlainHttp) {
  std::atomic<int> request_count = 0;
  const http::Server server{{.listen = ops_address}, http::RequestHandler{[&](const http::Request&) {
                              ++request_count;
                              return http::Response{401};
                            }}};
  // The resolver maps this to 127.0.0.1, but layby treats it as a remote host name.
  const std::string remote_address = "127.1" + ops_address.substr(ops_address.find(':'));
  const ProcessResult refused =
      run_process(make_layby_command({"status", "--ops", "http://" + remote_address}), operator_environment);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("--plain-http"));
  EXPECT_THAT(run_process(make_layby_command({"status", "--ops", remote_address}), operator_environment).err,
              HasSubstr("https://" + remote_address));
  EXPECT_EQ(request_count, 0);
  run_process(make_layby_command({"status", "--ops", "http://" + remote_address, "--plain-http"}),
              operator_environment);
  EXPECT_EQ(request_count, 1);
}

TEST_P(Access, ProxyIdentityIsRecordedAsOperator) {
  start_ops_with({"--trusted-proxy", "127.0.0.1", "--identity-header", "X-User", "--operator-user", "ann",
                  "--public-url", "http://" + ops_address});
  const auto post_pause = [&](const std::string& user, const std::string& origin) {
    return send_request({"POST",
                         "/v1/actions?wait=30s",
                         {{"X-User", user}, {"Origin", origin}, {"Content-Type", "application/json"}},
                         R"({"user":"eve","actions":[{"action":"a","kind":"pause","service":"shop"}]})"});
  };
  EXPECT_EQ(send_request({.target = "/v1/status", .headers = {{"X-User", "bob"}}}).status, 200);
  EXPECT_EQ(post_pause("bob", "http://" + ops_address).status, 403);
  EXPECT_EQ(post_pause("ann", "http://other.example").status, 403);
  EXPECT_EQ(run_client_command({"parked", "history", "--json"}).out, "");
  EXPECT_THAT(post_pause("ann", "http://" + ops_address).body, HasSubstr(R"("by":"ann")"));
}

TEST_P(Access, ViewerQuotaDoesNotBlockOperators) {
  start_ops_with({"--tokens", temp_directory().write("tokens", "wall viewer looking\n")});
  const std::string viewer = " HTTP/1.1\r\nAuthorization: Bearer looking\r\n";
  std::vector<Socket> long_polls;
  ASSERT_TRUE(wait_until([&] {
    long_polls.push_back(send_raw_request("GET /v1/changes?after=999999&wait=30s" + viewer + "\r\n"));
    return send_request({.target = "/v1/me", .headers = {{"Authorization", "Bearer looking"}}}).status == 429;
  }));
  EXPECT_GE(long_polls.size(), ops::RequestQuota::max_requests_per_caller - 1);
  EXPECT_EQ(run_client_command({"status"}).status, 0);

  // Both get a response although the body is never sent.
  const std::string large = "Content-Length: 1000000\r\n\r\n";
  EXPECT_THAT(send_raw_request("POST /v1/actions" + viewer + large).read_all(), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(send_raw_request("POST /v1/actions HTTP/1.1\r\n" + large).read_all(), StartsWith("HTTP/1.1 401"));
}

TEST_P(Access, RemotelyReachableOpsDoesNotPrintToken) {
  const Process ops_process{
      make_layby_command({"ops", "--listen", ops_address, "--public-url", "https://example.test/layby/"},
                         broker_arguments),
      {.environment = {{"XDG_STATE_HOME", temp_directory().path()}}}};
  ASSERT_TRUE(wait_until([&] { return ops_process.read_stdout().ends_with('\n'); })) << ops_process.read_stderr();
  EXPECT_EQ(ops_process.read_stdout(), "The console is at https://example.test/layby/\n");
}

TEST_P(Access, RejectsIncompleteOrInvalidOptions) {
  const std::vector<std::pair<Strings, std::string>> cases{
      {{"--tls-cert", "a.pem"}, "--tls-key"},
      {{"--tls-cert", "absent.pem", "--tls-key", "absent.key"}, "absent.pem (No such file"},
      {{"--identity-header", "X-User"}, "--trusted-proxy"},
      {{"--trusted-proxy", "127.0.0.1", "--identity-header", "X-User"}, "--public-url"},
      {{"--trusted-proxy", "0.0.0.0/0"}, "every address"},
      {{"--operator-group", "on-call"}, "--groups-header"},
      {{"--public-url", "https://layby.example/?a"}, "no query"},
      {{"--alert-on", "parked"}, "need --alert"},
      {{"--alert-on", "cleared"}, "is not parked"}};
  for (auto [options, message] : cases) {
    options.insert(options.begin(), {"ops", "--listen", ops_address});
    const ProcessResult result = run_process(make_layby_command(options, broker_arguments), operator_environment);
    EXPECT_EQ(result.status, 2) << message;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace layby::test
