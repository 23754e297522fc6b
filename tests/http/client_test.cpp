#include "http/client.hpp"

#include <future>

#include <gmock/gmock.h>

#include "http/server.hpp"
#include "layby/error.hpp"
#include "support/socket.hpp"

namespace layby::http {
namespace {

using namespace std::chrono_literals;
using Kind = Result::Kind;
using test::Socket;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view ok_response = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// The test acts as the server, on a raw socket.
struct ClientTest : testing::Test {
  ClientTest() { listener->listen(); }

  std::future<Result> send(const Request& request = {}, Duration timeout = 60s) {
    const auto promise = std::make_shared<std::promise<Result>>();
    client->send(request, timeout, [promise](Result result) { promise->set_value(std::move(result)); });
    return promise->get_future();
  }

  static void send_response(const Socket& socket, std::string_view bytes) {
    EXPECT_THAT(socket.read_until("\r\n\r\n"), HasSubstr(" HTTP/1.1\r\n"));
    socket.write(bytes);
  }

  Result send_and_respond(std::string_view bytes, const Request& request = {}) {
    auto result = send(request);
    send_response(listener->accept(), bytes);
    return result.get();
  }

  Socket open_keep_alive_connection() {
    auto result = send();
    Socket socket = listener->accept();
    send_response(socket, ok_response);
    EXPECT_EQ(result.get().response.body, "ok");
    return socket;
  }

  std::optional<Socket> listener = Socket::bind_free_port();
  std::unique_ptr<Client> client =
      std::make_unique<Client>(parse_url(listener->url()), ClientOptions{.max_body_bytes = 8});
};

TEST_F(ClientTest, ReusesAConnection) {
  const Socket socket = open_keep_alive_connection();
  auto result = send();
  send_response(socket, ok_response);
  EXPECT_EQ(result.get().response.status, 200);
}

TEST_F(ClientTest, ReplacesAConnectionThatClosedWhileIdle) {
  open_keep_alive_connection();
  EXPECT_EQ(send_and_respond(ok_response).response.body, "ok");
}

TEST_F(ClientTest, RepeatsARequestThatRacedWithAnIdleClose) {
  for (const char* closing_response : {"", "HTTP/1.1 408 Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"}) {
    std::optional<Socket> socket = open_keep_alive_connection();
    auto result = send();
    send_response(*socket, closing_response);
    socket.reset();
    send_response(listener->accept(), "HTTP/1.0 200 OK\r\n\r\nok");
    EXPECT_EQ(result.get().response.body, "ok");
  }
}

TEST_F(ClientTest, ARequestThatCrashedItsServerIsNotUnreachable) {
  std::optional<Socket> socket = open_keep_alive_connection();
  auto result = send();
  send_response(*socket, "");
  listener.reset();
  socket.reset();
  EXPECT_EQ(result.get().kind, Kind::no_response);
}

TEST_F(ClientTest, AMissingTruncatedOrMalformedResponseIsAnError) {
  for (const char* bytes : {"", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nok", "SSH-2.0\r\n\r\n"}) {
    const Result result = send_and_respond(bytes);
    EXPECT_EQ(result.kind, Kind::no_response) << bytes;
    EXPECT_THAT(result.error, StartsWith("no answer from " + listener->url()));
  }
}

TEST_F(ClientTest, TimesOutAndClosesTheConnection) {
  const Socket socket = open_keep_alive_connection();
  const Result result = send({}, 50ms).get();
  EXPECT_EQ(result.kind, Kind::no_response);
  EXPECT_THAT(result.error, HasSubstr("timed out after 50ms"));
  EXPECT_THAT(socket.read_all(), StartsWith("GET / "));
}

TEST_F(ClientTest, KeepsTheStartOfALongBody) {
  const Result result = send_and_respond("HTTP/1.1 500 Oops\r\nContent-Length: 99999999999\r\n\r\n0123456789");
  EXPECT_TRUE(result.truncated);
  EXPECT_EQ(result.response.body, "01234567");
}

TEST_F(ClientTest, ReadsEveryResponseFraming) {
  EXPECT_EQ(send_and_respond("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\n12345678").response.body, "12345678");
  EXPECT_EQ(send_and_respond("HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\n", {.method = "HEAD"}).kind, Kind::responded);
  EXPECT_EQ(send_and_respond("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n").response.body,
            "ok");
}

TEST_F(ClientTest, ReadsAResponseThatArrivesBeforeTheBodyIsSent) {
  auto result = send({.method = "POST", .body = std::string(32 << 20, 'a')});
  const Socket socket = listener->accept();
  send_response(socket, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(result.get().response.status, 413);
}

TEST_F(ClientTest, EndsOpenRequestsWhenDestroyed) {
  auto result = send();
  const Socket socket = listener->accept();
  send_response(socket, "");
  client.reset();
  EXPECT_EQ(result.get().kind, Kind::no_response);
}

TEST_F(ClientTest, RejectsRequestSplitting) {
  EXPECT_THROW(send({.headers = {{"a", "b\r\nc: d"}}}), ConfigError);
  EXPECT_THROW(send({.headers = {{"a: b\r\nc", "d"}}}), ConfigError);
  EXPECT_THROW(send({.target = "/ HTTP/1.1\r\n"}), ConfigError);
}

TEST(Client, ARefusedConnectionIsUnreachableAndKeepsSecretsOutOfTheError) {
  const Socket closed = Socket::bind_free_port();
  Client client{parse_url("http://ann:secret@127.0.0.1:" + std::to_string(closed.port()) + "/secret?secret")};
  const Result result = client.send_and_wait({}, 60s);
  EXPECT_EQ(result.kind, Kind::unreachable);
  EXPECT_THAT(result.error, AllOf(StartsWith("cannot reach " + closed.url()), Not(HasSubstr("secret"))));
  EXPECT_EQ(client.probe_connection(60s), result.error);
  closed.listen();
  EXPECT_EQ(client.probe_connection(60s), std::nullopt);
}

TEST(Client, CarriesCredentialsHeadersAndLargeBodies) {
  const Server server{{}, [](const Request& request) { return Response{201, request.headers, request.body}; }};
  Client client{parse_url("http://ann:secret@" + server.get_address())};
  const std::string body(4 << 20, '\0');
  const Result result = client.send_and_wait({.method = "PUT", .headers = {{"X-Empty", ""}}, .body = body}, 60s);
  EXPECT_EQ(result.response.status, 201);
  EXPECT_EQ(result.response.find_header("authorization"), "Basic YW5uOnNlY3JldA==");
  EXPECT_EQ(result.response.find_header("host"), server.get_address());
  EXPECT_EQ(result.response.find_header("x-empty"), "");
  EXPECT_TRUE(result.response.body == body);
}

}  // namespace
}  // namespace layby::http
