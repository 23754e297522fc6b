// Usage: http_peer serve RECORDS | http_peer post PORT RECORDS
// Plain Beast, with none of layby's code. `serve` prints its port, answers 204, and prints its counts on SIGTERM.
// `post` sends 256-byte requests over 64 keep-alive connections, with the offsets from 0 up.

#include <csignal>
#include <cstdio>
#include <memory>
#include <print>
#include <string>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "record_counter.hpp"

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = tcp::socket::rebind_executor<asio::io_context::executor_type>::other;

struct Connection {
  explicit Connection(Socket connected) : socket(std::move(connected)) {
    socket.set_option(tcp::no_delay{true});
    buffer.reserve(16 * 1024);
  }

  Socket socket;
  boost::beast::flat_buffer buffer;
  http::request<http::string_body> request;
  http::response<http::string_body> response{http::status::no_content, 11};
};

void serve_requests(const std::shared_ptr<Connection>& peer, layby::bench::RecordCounter& counter) {
  peer->request = {};
  http::async_read(peer->socket, peer->buffer, peer->request, [peer, &counter](error_code error, std::size_t) {
    if (error) return;
    counter.add(std::stoll(peer->request["layby-offset"]));
    http::async_write(peer->socket, peer->response,
                      [peer, &counter](error_code, std::size_t) { serve_requests(peer, counter); });
  });
}

void accept(asio::io_context& io, tcp::acceptor& acceptor, layby::bench::RecordCounter& counter) {
  acceptor.async_accept(io, [&](error_code, Socket socket) {
    serve_requests(std::make_shared<Connection>(std::move(socket)), counter);
    accept(io, acceptor, counter);
  });
}

void serve(std::uint64_t records) {
  asio::io_context io{1};
  layby::bench::RecordCounter counter{records};
  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  asio::signal_set signals{io, SIGTERM};
  signals.async_wait([&](error_code, int) { io.stop(); });
  std::println("{}", acceptor.local_endpoint().port());
  std::fflush(stdout);
  accept(io, acceptor, counter);
  io.run();
  std::println("{{{}}}", counter.format_json_fields());
}

void send_requests(const std::shared_ptr<Connection>& peer, std::uint64_t& remaining_count) {
  if (remaining_count == 0) return;
  peer->request.set("layby-offset", std::to_string(--remaining_count));
  http::async_write(peer->socket, peer->request, [peer, &remaining_count](error_code, std::size_t) {
    peer->response = {};
    http::async_read(peer->socket, peer->buffer, peer->response,
                     [peer, &remaining_count](error_code error, std::size_t) {
                       if (!error) send_requests(peer, remaining_count);
                     });
  });
}

void post(std::uint16_t port, std::uint64_t records) {
  asio::io_context io{1};
  for (int i = 0; i < 64; ++i) {
    Socket socket{io};
    socket.connect({asio::ip::address_v4::loopback(), port});
    const auto peer = std::make_shared<Connection>(std::move(socket));
    peer->request = {http::verb::post, "/", 11, std::string(256, 'x')};
    peer->request.set(http::field::host, "127.0.0.1");
    peer->request.prepare_payload();
    send_requests(peer, records);
  }
  io.run();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  args.at(0) == "serve" ? serve(std::stoull(args.at(1))) : post(std::stoi(args.at(1)), std::stoull(args.at(2)));
}
