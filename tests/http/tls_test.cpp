#include "http/tls.hpp"

#include <array>
#include <cstdlib>
#include <thread>

#include <gmock/gmock.h>

#include "http/client.hpp"
#include "layby/error.hpp"
#include "support/certificate.hpp"
#include "support/socket.hpp"

namespace layby::http {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using test::Certificate;
using testing::HasSubstr;
using testing::ThrowsMessage;

Response echo_over_tls(const Request& request) { return {.body = "echo " + request.body}; }

class Tls : public testing::Test {
 protected:
  [[nodiscard]] Certificate make_certificate(const std::string& name, const std::string& names = "IP:127.0.0.1") const {
    return Certificate{scratch_.path() / name, names};
  }
  static Server start_server(const Certificate& server_certificate) {
    return {{.tls = TlsFiles{server_certificate.pem, server_certificate.key}}, echo_over_tls};
  }

  /// The response body, or the error.
  static std::string call(const Server& server, const std::string& host, std::optional<fs::path> authorities) {
    Url url = parse_url(server.get_url());
    url.host = host;
    const Result result = Client{url, {.ca_file = std::move(authorities)}}.send_and_wait({}, 60s);
    return result.response.body + result.error;
  }

 private:
  test::TempDirectory scratch_;
};

TEST_F(Tls, CarriesLargeMessagesOverAKeepAliveConnection) {
  const Certificate server_certificate = make_certificate("own");
  const Server server = start_server(server_certificate);
  Client client{parse_url(server.get_url()), {.ca_file = server_certificate.pem}};
  for (const std::string& body : {std::string(3'000'000, 'x'), std::string{"small"}}) {
    EXPECT_TRUE(client.send_and_wait({.method = "POST", .body = body}, 60s).response.body == "echo " + body);
  }
}

TEST_F(Tls, TrustsTheCertificatesOfSslCertFileUnlessGivenOthers) {
  const Certificate server_certificate = make_certificate("own", "DNS:localhost");
  const Certificate other = make_certificate("other");
  const Server server = start_server(server_certificate);
  EXPECT_THAT(call(server, "localhost", {}), HasSubstr("self-signed"));
  setenv("SSL_CERT_FILE", server_certificate.pem.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): the server is idle
  EXPECT_EQ(call(server, "localhost", {}), "echo ");
  EXPECT_THAT(call(server, "localhost", other.pem), HasSubstr("self-signed"));
  unsetenv("SSL_CERT_FILE");  // NOLINT(concurrency-mt-unsafe)
}

TEST_F(Tls, RefusesACertificateForAnotherName) {
  const Certificate server_certificate = make_certificate("own", "DNS:other.test");
  const Server server = start_server(server_certificate);
  EXPECT_THAT(call(server, "localhost", server_certificate.pem), HasSubstr("mismatch"));
  EXPECT_THAT(call(server, "127.0.0.1", server_certificate.pem), HasSubstr("mismatch"));
}

TEST_F(Tls, AcceptsABodyThatEndsWithoutCloseNotify) {
  const Certificate server_certificate = make_certificate("own");
  ServerTls tls{{server_certificate.pem, server_certificate.key}, core::Logger{}};
  const test::Socket listener = test::Socket::bind_free_port();
  listener.listen();
  const std::jthread server{[&] {
    const test::Socket socket = listener.accept();
    const std::unique_ptr<SSL, decltype(&SSL_free)> ssl{SSL_new(tls.get_context()), SSL_free};
    SSL_set_fd(ssl.get(), socket.descriptor());
    std::array<char, 1024> request{};
    if (SSL_accept(ssl.get()) != 1 || SSL_read(ssl.get(), request.data(), request.size()) <= 0) return;
    constexpr std::string_view response = "HTTP/1.0 200 OK\r\n\r\nsecure";
    SSL_write(ssl.get(), response.data(), response.size());
  }};
  Client client{parse_url("https://127.0.0.1:" + std::to_string(listener.port())), {.ca_file = server_certificate.pem}};
  EXPECT_EQ(client.send_and_wait({}, 60s).response.body, "secure");
}

TEST_F(Tls, AServerReloadsItsFilesAndToleratesAPartialRenewal) {
  const Certificate live = make_certificate("live");
  const Certificate renewed = make_certificate("renewed");
  const std::string old = live.pem + ".old";
  fs::copy(live.pem, old);
  const Server server = start_server(live);
  fs::copy(renewed.pem, live.pem, fs::copy_options::overwrite_existing);
  EXPECT_EQ(call(server, "127.0.0.1", old), "echo ");
  fs::copy(renewed.key, live.key, fs::copy_options::overwrite_existing);
  EXPECT_EQ(call(server, "127.0.0.1", renewed.pem), "echo ");
}

TEST_F(Tls, AServerNamesTheFileThatItCannotUse) {
  Certificate mixed = make_certificate("one");
  mixed.key = make_certificate("two").key;
  EXPECT_THAT([&] { start_server(mixed); }, ThrowsMessage<ConfigError>(HasSubstr("two.key (key values mismatch)")));
  mixed.pem = mixed.key;
  EXPECT_THAT([&] { start_server(mixed); }, ThrowsMessage<ConfigError>(HasSubstr("a certificate in PEM")));
}

TEST_F(Tls, AServerClosesAConnectionWithoutAHandshake) {
  const Certificate server_certificate = make_certificate("own");
  const Server server{{.tls = TlsFiles{server_certificate.pem, server_certificate.key}, .client_timeout = 100ms},
                      echo_over_tls};
  EXPECT_EQ(test::Socket::connect_to(parse_url(server.get_url()).port).read_all(), "");
}

}  // namespace
}  // namespace layby::http
