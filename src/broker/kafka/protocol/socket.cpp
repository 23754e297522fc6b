#include "broker/kafka/protocol/socket.hpp"

#include <format>
#include <optional>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "broker/kafka/protocol/tls.hpp"

namespace layby::broker::kafka {

namespace asio = boost::asio;
using asio::ip::tcp;
using SystemError = boost::system::error_code;

struct Socket::Stream {
  Stream(const Endpoint& address, const Deadline& expiry) : endpoint(address), deadline(expiry) {}

  /// Calls `start` with a completion handler, and runs until the operation completes or the deadline expires.
  template <class Start>
  void run_operation(Start start, rd_kafka_resp_err_t failure = RD_KAFKA_RESP_ERR__TRANSPORT) {
    SystemError result = asio::error::timed_out;
    start([&result](SystemError error, auto&&...) { result = error; });
    io.restart();
    io.run_until(deadline.get_time_point());
    if (result) throw KafkaException{failure, std::format("{}:{}: {}", endpoint.host, endpoint.port, result.message())};
  }

  void connect() {
    tcp::resolver resolver{io};
    tcp::resolver::results_type addresses;
    run_operation([&](auto handler) {
      resolver.async_resolve(endpoint.host, std::to_string(endpoint.port),
                             [&, handler](SystemError error, auto results) {
                               addresses = std::move(results);
                               handler(error);
                             });
    });
    run_operation([&](auto handler) { asio::async_connect(tcp_socket, addresses, handler); });
    SystemError ignored_error;
    std::ignore = tcp_socket.set_option(tcp::no_delay{true}, ignored_error);
  }

  void start_tls(const Settings& settings) {
    asio::ssl::context context{asio::ssl::context::tls_client};
    configure_tls(context.native_handle(), settings);
    tls.emplace(tcp_socket, context);
    SystemError not_an_address;
    asio::ip::make_address(endpoint.host, not_an_address);
    if (not_an_address) SSL_set_tlsext_host_name(tls->native_handle(), endpoint.host.c_str());
    if (settings.get("ssl.endpoint.identification.algorithm") != "none") {
      tls->set_verify_callback(asio::ssl::host_name_verification{endpoint.host});
    }
    run_operation([&](auto handler) { tls->async_handshake(asio::ssl::stream_base::client, handler); },
                  RD_KAFKA_RESP_ERR__SSL);
  }

  Endpoint endpoint;
  Deadline deadline;
  asio::io_context io;
  tcp::socket tcp_socket{io};
  std::optional<asio::ssl::stream<tcp::socket&>> tls;
};

Socket::Socket(const Endpoint& endpoint, const Settings& settings, const Deadline& deadline)
    : stream_(std::make_unique<Stream>(endpoint, deadline)) {
  stream_->connect();
  if (settings.get("security.protocol").ends_with("ssl")) stream_->start_tls(settings);
}

Socket::~Socket() = default;

void Socket::set_deadline(const Deadline& deadline) { stream_->deadline = deadline; }

void Socket::write(std::string_view bytes) {
  stream_->run_operation([&](auto handler) {
    const auto buffer = asio::buffer(bytes);
    stream_->tls ? asio::async_write(*stream_->tls, buffer, handler)
                 : asio::async_write(stream_->tcp_socket, buffer, handler);
  });
}

std::string Socket::read(std::size_t count) {
  std::string bytes(count, '\0');
  stream_->run_operation([&](auto handler) {
    const auto buffer = asio::buffer(bytes);
    stream_->tls ? asio::async_read(*stream_->tls, buffer, handler)
                 : asio::async_read(stream_->tcp_socket, buffer, handler);
  });
  return bytes;
}

}  // namespace layby::broker::kafka
