#include "http/server.hpp"

#include <future>
#include <latch>
#include <thread>

#include <gmock/gmock.h>

#include "http/client.hpp"
#include "layby/error.hpp"
#include "support/socket.hpp"

namespace layby::http {
namespace {

using namespace std::chrono_literals;
using test::Socket;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

constexpr std::string_view get_request = "GET / HTTP/1.1\r\n\r\n";
constexpr std::string_view closing_get_request = "GET / HTTP/1.1\r\nConnection: close\r\n\r\n";

Response echo(const Request& request) { return {.body = request.target + request.body}; }

Socket send_request(const Server& server, std::string_view request) {
  Socket socket = Socket::connect_to(parse_url(server.get_url()).port);
  socket.write(request);
  return socket;
}

TEST(Server, RespondsToPipelinedRequestsInOrder) {
  const Server server{{}, echo};
  const Socket socket = send_request(server,
                                     "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
                                     "GET /b HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(socket.read_all(), AllOf(HasSubstr("\r\n\r\n/ahiHTTP/1.1 200"), EndsWith("\r\n\r\n/b")));
}

TEST(Server, OmitsTheBodyFor204AndHead) {
  const Server server{
      {}, [](const Request& request) { return Response{.status = request.method == "GET" ? 204 : 200, .body = "x"}; }};
  EXPECT_THAT(send_request(server, closing_get_request).read_all(),
              AllOf(Not(HasSubstr("Length")), EndsWith("\r\n\r\n")));
  EXPECT_THAT(send_request(server, "HEAD / HTTP/1.0\r\n\r\n").read_all(),
              AllOf(HasSubstr("Length: 1"), EndsWith("\r\n\r\n")));
}

TEST(Server, SupportsExpect100Continue) {
  const Server server{{}, echo};
  const Socket socket = send_request(server, "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_THAT(socket.read_until("\r\n\r\n"), StartsWith("HTTP/1.1 100"));
  socket.write("hi");
  EXPECT_THAT(socket.read_until("/hi"), StartsWith("HTTP/1.1 200"));
}

TEST(Server, BlockingHandlersRunConcurrently) {
  constexpr int request_count = 40;
  std::latch barrier{request_count};
  const Server server{{}, [&](const Request&) {
                        barrier.arrive_and_wait();
                        return Response{};
                      }};
  std::vector<Socket> sockets;
  sockets.reserve(request_count);
  for (int index = 0; index < request_count; ++index) sockets.push_back(send_request(server, closing_get_request));
  for (const Socket& socket : sockets) EXPECT_THAT(socket.read_all(), StartsWith("HTTP/1.1 200"));
}

TEST(Server, SendsOnlyTheFirstAsyncResponse) {
  std::promise<Respond> received;
  auto server = std::make_unique<Server>(
      ServerOptions{}, [&](const Request&, Respond callback) { received.set_value(std::move(callback)); });
  const Socket socket = send_request(*server, get_request);
  const Respond respond = received.get_future().get();
  respond({.body = "first"});
  respond({.body = "second"});
  server.reset();
  EXPECT_THAT(socket.read_all(), EndsWith("first"));
}

TEST(Server, AHandlerTimeoutIs504) {
  Respond saved_respond;
  {
    const Server server{{.handler_timeout = 20ms},
                        [&](const Request&, Respond respond) { saved_respond = std::move(respond); }};
    EXPECT_THAT(send_request(server, get_request).read_all(), StartsWith("HTTP/1.1 504"));
  }
  saved_respond({});
}

TEST(Server, AHandlerThatFailsIs500AndItsErrorGoesOnlyToTheLog) {
  std::promise<std::string> log_line;
  const Server server{{.log = [&](LogLevel, std::string_view line) { log_line.set_value(std::string{line}); }},
                      [](const Request&) -> Response { throw std::runtime_error("private"); }};
  EXPECT_THAT(send_request(server, closing_get_request).read_all(),
              AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("private"))));
  EXPECT_THAT(log_line.get_future().get(), HasSubstr("private"));
}

TEST(Server, RejectsResponseSplitting) {
  const Server server{{}, [](const Request&) { return Response{.headers = {{"Location", "/\r\nSet-Cookie: a"}}}; }};
  EXPECT_THAT(send_request(server, closing_get_request).read_all(),
              AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("Cookie"))));
}

TEST(Server, RejectsMalformedAndOversizedRequests) {
  const Server server{{.max_header_bytes = 1000, .max_body_bytes = 10}, echo};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"hello\r\n\r\n", "400"},
      {"GET /%zz HTTP/1.1\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nA: " + std::string(2000, 'a') + "\r\n\r\n", "431"},
      {"POST / HTTP/1.1\r\nContent-Length: 200000\r\n\r\n" + std::string(200'000, 'a'), "413"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n12345678901\r\n0\r\n\r\n", "413"}};
  for (const auto& [request, status] : cases) {
    EXPECT_THAT(send_request(server, request).read_all(), StartsWith("HTTP/1.1 " + status)) << request.substr(0, 40);
  }
}

TEST(Server, DropsAClientThatStalls) {
  const Server server{{.client_timeout = 200ms}, echo};
  EXPECT_EQ(send_request(server, "").read_all(), "");
}

TEST(Server, EvictsOnlyIdleConnectionsAtTheLimit) {
  std::promise<Respond> received;
  const Server server{{.max_connections = 1},
                      [&](const Request&, Respond callback) { received.set_value(std::move(callback)); }};
  const Socket idle = send_request(server, "");
  const Socket busy = send_request(server, closing_get_request);
  EXPECT_EQ(idle.read_all(), "");
  const Respond respond = received.get_future().get();
  EXPECT_THAT(send_request(server, get_request).read_all(), StartsWith("HTTP/1.1 503"));
  respond({});
  EXPECT_THAT(busy.read_all(), StartsWith("HTTP/1.1 200"));
}

TEST(Server, AFloodingPeerEvictsOnlyItsOwnConnections) {
  const Server server{{.max_connections = 4}, [](const Request& request) { return Response{.body = request.peer}; }};
  const Socket slow = Socket::connect_from_other_address(parse_url(server.get_url()).port);
  std::vector<Socket> flood;
  flood.reserve(20);
  for (int index = 0; index < 20; ++index) flood.push_back(send_request(server, ""));
  EXPECT_THAT(send_request(server, closing_get_request).read_all(), EndsWith("127.0.0.1"));
  slow.write(closing_get_request);
  EXPECT_THAT(slow.read_all(), EndsWith("127.0.0.2"));
}

TEST(Server, EvictsAClientThatDoesNotReadItsResponse) {
  const Server server{{.max_connections = 1}, [](const Request& request) {
                        return Response{.body = std::string(request.target == "/large" ? 64 << 20 : 0, 'x')};
                      }};
  const Socket stalled = send_request(server, "GET /large HTTP/1.1\r\n\r\n");
  ASSERT_THAT(stalled.read_until("\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(send_request(server, closing_get_request).read_all(), StartsWith("HTTP/1.1 200"));
}

TEST(Server, ScreensABodyThatMayBeLargeBeforeReadingIt) {
  const auto screen = [](const Request& head) {
    return head.find_header("Known") ? std::nullopt : std::optional{Response{401}};
  };
  const Server server{{.check_large_request = screen, .small_body_bytes = 2}, echo};
  const std::string post = "POST / HTTP/1.1\r\nConnection: close\r\n";
  EXPECT_THAT(send_request(server, post + "Content-Length: 2\r\n\r\nhi").read_all(), EndsWith("/hi"));
  EXPECT_THAT(send_request(server, post + "Known: 1\r\nContent-Length: 3\r\n\r\nhey").read_all(), EndsWith("/hey"));
  EXPECT_THAT(send_request(server, post + "Content-Length: 3\r\n\r\n").read_all(), StartsWith("HTTP/1.1 401"));
  EXPECT_THAT(send_request(server, post + "Transfer-Encoding: chunked\r\n\r\n").read_all(), StartsWith("HTTP/1.1 401"));
}

TEST(Server, StoppingWaitsForARunningHandlerAndSendsItsResponse) {
  std::latch entered{1};
  std::latch released{1};
  auto server = std::make_unique<Server>(ServerOptions{}, [&](const Request&) {
    entered.count_down();
    released.wait();
    return Response{.body = "done"};
  });
  const Socket idle = send_request(*server, "");
  const Socket busy = send_request(*server, get_request);
  entered.wait();
  const std::jthread stopper{[&] { server.reset(); }};
  released.count_down();
  EXPECT_THAT(busy.read_all(), EndsWith("done"));
  EXPECT_EQ(idle.read_all(), "");
}

TEST(Server, ReportsAnAddressInUse) {
  const Server first{{}, echo};
  EXPECT_THAT([&] { Server({.listen = first.get_address()}, echo); },
              ThrowsMessage<Error>(AllOf(HasSubstr(first.get_address()), HasSubstr("choose another port"))));
}

}  // namespace
}  // namespace layby::http
