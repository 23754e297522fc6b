#include <ctime>
#include <format>
#include <mutex>

#include <gmock/gmock.h>

#include "handler_helpers.hpp"
#include "handlers/handlers.hpp"
#include "http/server.hpp"
#include "http/url.hpp"
#include "layby/error.hpp"
#include "support/socket.hpp"

namespace layby::handlers {
namespace {

using namespace std::chrono_literals;
using http::Field;
using Kind = Verdict::Kind;
using test::call_handler;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

constexpr const char* traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/// Reads a request as docs/handlers.md tells a handler to.
Record decode_request(const http::Request& request) {
  Record record;
  if (const auto key = request.find_header("layby-key")) record.key = http::percent_decode(*key);
  if (request.find_header("layby-tombstone") != "true") record.value = request.body;
  const auto headers = request.find_header("layby-headers");
  for (std::size_t position = 0; headers && position <= headers->size();) {
    const std::string_view pair = headers->substr(position, headers->find('&', position) - position);
    const std::size_t equals = pair.find('=');
    record.headers.push_back({http::percent_decode(pair.substr(0, equals)).value()});
    if (equals != std::string_view::npos) record.headers.back().value = http::percent_decode(pair.substr(equals + 1));
    position += pair.size() + 1;
  }
  return record;
}

struct HttpHandlerTest : testing::Test {
  http::Request capture_request(const Delivery& delivery) {
    EXPECT_EQ(test::begin_call(handler, delivery).get().kind, Kind::ok);
    const std::scoped_lock lock{mutex};
    return last_request;
  }

  http::Request capture_request_with_headers(std::vector<Header> headers) {
    return capture_request(Delivery{{.topic = "t", .headers = std::move(headers), .offset = 1}});
  }

  Verdict get_verdict(http::Response response) {
    {
      const std::scoped_lock lock{mutex};
      next_response = std::move(response);
    }
    return call_handler(handler);
  }

  std::mutex mutex;
  http::Request last_request;
  http::Response next_response{.status = 204};
  http::Server server{{}, [this](const http::Request& request) {
                        const std::scoped_lock lock{mutex};
                        last_request = request;
                        return next_response;
                      }};
  AsyncHandler handler = make_http_handler({.url = "http://ann:hunter2@" + server.get_address() + "/hook?token=abc"});
};

TEST_F(HttpHandlerTest, PostsABinaryCloudEvent) {
  const Record record{
      .topic = "orders", .key = "a b", .value = "{}", .partition = 3, .timestamp = Time{1500ms}, .offset = 42};
  const http::Request request = capture_request(Delivery{record, 2, "layby.shop.default.3", Term{7}});
  EXPECT_EQ(request.method + " " + request.target + " " + request.body, "POST /hook?token=abc {}");
  EXPECT_THAT(request.headers, IsSupersetOf<Field>({{"Content-Type", "application/octet-stream"},
                                                    {"ce-specversion", "1.0"},
                                                    {"ce-id", "orders:3:42"},
                                                    {"ce-source", "/topics/orders"},
                                                    {"ce-type", "layby.record"},
                                                    {"ce-time", "1970-01-01T00:00:01.500Z"},
                                                    {"layby-id", "orders:3:42"},
                                                    {"layby-topic", "orders"},
                                                    {"layby-partition", "3"},
                                                    {"layby-offset", "42"},
                                                    {"layby-attempt", "2"},
                                                    {"layby-role", "layby.shop.default.3"},
                                                    {"layby-term", "7"},
                                                    {"layby-key", "a%20b"}}));
}

TEST_F(HttpHandlerTest, ArbitraryBytesArriveUnchanged) {
  for (const Record& record : test::make_edge_case_records())
    EXPECT_EQ(decode_request(capture_request(Delivery{record})), record);
}

TEST_F(HttpHandlerTest, ARecordCannotSetOrForgeAHeader) {
  http::Request request =
      capture_request_with_headers({{"layby-term", "9"},
                                    {"Authorization", "x"},
                                    {"Content-Length", "9"},
                                    {"ce-id", "x"},
                                    {"ce_id", "incomplete"},
                                    {"content-type", "a\r\nlayby-term: 9"},
                                    {"traceparent", "00-00000000000000000000000000000000-b7ad6b7169203331-01"},
                                    {"tracestate", "a=b"}});
  std::erase_if(request.headers, [](const Field& field) { return field.name == "layby-headers"; });
  EXPECT_EQ(request.headers, capture_request_with_headers({}).headers);
}

TEST_F(HttpHandlerTest, ACloudEventKeepsItsAttributes) {
  const http::Request request = capture_request_with_headers({{"ce_specversion", "1.0"},
                                                              {"ce_id", "old"},
                                                              {"ce_id", "é 1%"},
                                                              {"ce_source", "/shop"},
                                                              {"ce_type", "paid"},
                                                              {"ce_tenant", "a\r\nb"},
                                                              {"ce_a: b", "c"},
                                                              {"ce_datacontenttype", "x"},
                                                              {"content-type", "application/json"}});
  http::Fields attributes = request.headers;
  std::erase_if(attributes, [](const Field& field) { return !field.name.starts_with("ce-"); });
  EXPECT_EQ(attributes, (http::Fields{{"ce-id", "%C3%A9%201%25"},
                                      {"ce-source", "/shop"},
                                      {"ce-specversion", "1.0"},
                                      {"ce-tenant", "a%0D%0Ab"},
                                      {"ce-type", "paid"}}));
  EXPECT_EQ(request.find_header("content-type"), "application/json");
  EXPECT_EQ(request.find_header("layby-id"), "t:0:1");
}

TEST_F(HttpHandlerTest, AStructuredCloudEventGetsNoSecondSetOfAttributes) {
  EXPECT_EQ(capture_request_with_headers({{"content-type", "Application/CloudEvents+json"}}).find_header("ce-id"),
            std::nullopt);
}

TEST_F(HttpHandlerTest, TheTraceContextPassesThrough) {
  EXPECT_THAT(capture_request_with_headers({{"traceparent", traceparent}, {"tracestate", "a=b"}}).headers,
              IsSupersetOf<Field>({{"traceparent", traceparent}, {"tracestate", "a=b"}}));
}

TEST_F(HttpHandlerTest, AnOutOfRangeTimestampIsOmitted) {
  for (const Time time : {Time{-1ms}, Time::max()}) {
    EXPECT_EQ(capture_request(Delivery{{.timestamp = time}}).find_header("ce-time"), std::nullopt);
  }
}

TEST_F(HttpHandlerTest, OnlyTheServerLimitsTheSizeOfAKey) {
  const std::string key(70'000, 'k');
  EXPECT_THAT(call_handler(handler, {.key = key}).reason, StartsWith("HTTP 431"));

  const test::Socket listener = test::Socket::bind_free_port();
  listener.listen();
  const AsyncHandler unlimited_handler = make_http_handler({.url = listener.url()});
  test::begin_call(unlimited_handler, Delivery{{.key = key}});
  EXPECT_THAT(listener.accept().read_until("\r\n\r\n"), HasSubstr("\r\nlayby-key: " + key + "\r\n"));
}

TEST_F(HttpHandlerTest, StatusesMapToVerdicts) {
  const std::map<Kind, std::vector<int>> statuses{{Kind::ok, {200, 202, 204, 299}},
                                                  {Kind::retry, {404, 408, 409, 500, 502, 504}},
                                                  {Kind::reject, {301, 304, 400, 410, 413, 422}},
                                                  {Kind::unavailable, {401, 403, 429, 503}}};
  for (const auto& [kind, status_codes] : statuses) {
    for (const int status : status_codes) EXPECT_EQ(get_verdict({.status = status}).kind, kind) << status;
  }
}

TEST_F(HttpHandlerTest, RetryAfterIsSecondsOrADateAndAtMostAWeek) {
  const auto get_wait = [&](const std::string& text) { return get_verdict({503, {{"Retry-After", text}}}).wait; };
  EXPECT_EQ(get_wait("7"), 7s);
  EXPECT_EQ(get_wait("999999"), 168h);
  for (const char* invalid : {"soon", "-1", "Sun, 06 Nov 1994 08:49:37 GMT"})
    EXPECT_EQ(get_wait(invalid), 0s) << invalid;
  const Duration date_wait = get_wait(std::format(
      "{:%a, %d %b %Y %H:%M:%S} GMT",
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) + std::chrono::seconds{600}));
  EXPECT_TRUE(date_wait > 8min && date_wait <= 10min);
}

TEST_F(HttpHandlerTest, RetryAfterMakesAnyFailureARetry) {
  for (const int status : {413, 500}) {
    const Verdict verdict = get_verdict({status, {{"Retry-After", "30"}}});
    EXPECT_EQ(verdict.kind, Kind::retry);
    EXPECT_EQ(verdict.wait, 30s);
  }
}

TEST_F(HttpHandlerTest, TheCauseIsTheStatusAndTheDetailIsTheStartOfTheBodyWithoutSecrets) {
  const Verdict verdict = get_verdict({.status = 422, .body = "no \xff card\n"});
  EXPECT_EQ(verdict.reason, "HTTP 422");
  EXPECT_EQ(verdict.detail, "no \uFFFD card");
  EXPECT_FALSE(verdict.named_cause);
  EXPECT_LE(get_verdict({.status = 500, .body = std::string(1 << 20, 'a')}).detail.size(), 3000);
  EXPECT_EQ(get_verdict({.status = 404, .body = "/hook?token=abc hunter2 YW5uOmh1bnRlcjI="}).detail,
            "/hook?*** *** ***");
}

TEST_F(HttpHandlerTest, AHeaderOrAProblemTitleNamesTheCause) {
  const std::string problem = R"({"title": "Card declined", "detail": "card 4111"})";
  const Field problem_type{"Content-Type", "application/problem+json; charset=utf-8"};
  const Verdict titled = get_verdict({402, {problem_type}, problem});
  EXPECT_EQ(titled.reason, "HTTP 402: Card declined");
  EXPECT_TRUE(titled.named_cause);
  EXPECT_EQ(get_verdict({402, {problem_type, {"Layby-Cause", "no funds"}}, problem}).reason, "HTTP 402: no funds");

  EXPECT_EQ(get_verdict({402, {{"Content-Type", "application/json"}}, problem}).reason, "HTTP 402");
  for (const char* malformed : {"{", "[]", R"({"title": 7})"}) {
    EXPECT_EQ(get_verdict({402, {problem_type}, malformed}).reason, "HTTP 402");
  }
}

TEST_F(HttpHandlerTest, ARedirectHintsAtItsLocationWithoutTheQuery) {
  const Verdict verdict = get_verdict({307, {{"Location", "/hook/?email=a@b.c"}}});
  EXPECT_THAT(verdict.hint, AllOf(HasSubstr("Location: /hook/"), Not(HasSubstr("email"))));
}

TEST(HttpHandler, ARefusedConnectionIsUnreachableAndATimeoutIsRetry) {
  const test::Socket socket = test::Socket::bind_free_port();
  const Verdict refused = call_handler(make_http_handler({.url = socket.url() + "/?secret"}));
  EXPECT_EQ(refused.kind, Kind::unreachable);
  EXPECT_THAT(refused.reason, AllOf(HasSubstr("refused"), Not(HasSubstr("secret"))));
  socket.listen();
  const Verdict timed_out = call_handler(make_http_handler({.url = socket.url(), .timeout = 200ms}));
  EXPECT_EQ(timed_out.kind, Kind::retry);
  EXPECT_THAT(timed_out.reason, HasSubstr("timed out after 2s"));
  EXPECT_THROW(make_http_handler({.url = "localhost:80"}), ConfigError);
}

TEST(HttpHandler, ABrokenConnectionIsRetryUnlessTheServerHasExited) {
  std::optional<test::Socket> server = test::Socket::bind_free_port();
  server->listen();
  const AsyncHandler handler = make_http_handler({.url = server->url()});
  for (const bool server_exits : {false, true}) {
    auto verdict = test::begin_call(handler, Delivery{Record{}});
    {
      const test::Socket connection = server->accept();
      EXPECT_THAT(connection.read_until("\r\n\r\n"), HasSubstr("POST"));
      if (server_exits) server.reset();
    }
    if (!server_exits) (void)server->accept();
    const Verdict result = verdict.get();
    EXPECT_EQ(result.kind, server_exits ? Kind::unreachable : Kind::retry);
    EXPECT_EQ(result.interrupted, server_exits);
  }
}

TEST(Readiness, FollowsThePortAndLogsEachChangeOnce) {
  std::vector<std::string> log_lines;
  const test::Socket socket = test::Socket::bind_free_port();
  const auto ready = make_tcp_readiness_check(socket.url(), [&](LogLevel, auto line) { log_lines.emplace_back(line); });
  EXPECT_FALSE(ready() || ready());
  socket.listen();
  EXPECT_TRUE(ready() && ready());
  EXPECT_THAT(log_lines, ElementsAre(StartsWith("waiting for the handler: cannot reach"), "the handler is ready"));
}

TEST_F(HttpHandlerTest, AReadyUrlMustReturn2xx) {
  const auto ready = make_http_readiness_check(server.get_url() + "/ready", {});
  EXPECT_TRUE(ready());
  EXPECT_EQ(get_verdict({.status = 503}).kind, Kind::unavailable);
  EXPECT_FALSE(ready());
}

}  // namespace
}  // namespace layby::handlers
