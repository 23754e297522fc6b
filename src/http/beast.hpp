#pragma once

#include <cstddef>
#include <string>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/fields.hpp>
#include <fcntl.h>

#include "http/message.hpp"

/// What the client and the server share. It is slow to compile, so no other file includes it.
namespace layby::http {

namespace asio = boost::asio;
namespace beast_http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

// Naming the executor saves a type-erased copy of it in every operation.
using Executor = asio::io_context::executor_type;
using Socket = tcp::socket::rebind_executor<Executor>::other;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;

/// Beast limits each read to its buffer's capacity.
inline constexpr std::size_t read_buffer_bytes = 16 * 1024;

inline Fields to_fields(const beast_http::fields& fields) {
  Fields headers;
  for (const auto& field : fields) headers.push_back({std::string{field.name_string()}, std::string{field.value()}});
  return headers;
}

/// A child process that inherited the socket would keep it open.
inline void set_close_on_exec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

inline void configure_socket(Socket& socket) {
  error_code ignored;
  std::ignore = socket.set_option(tcp::no_delay{true}, ignored);
  set_close_on_exec(socket.native_handle());
}

template <class Closable>
void close_quietly(Closable& socket) {
  error_code ignored;
  std::ignore = socket.close(ignored);
}

}  // namespace layby::http
