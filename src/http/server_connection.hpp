#pragma once

#include <cstdint>
#include <format>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "http/beast.hpp"
#include "http/server.hpp"
#include "http/url.hpp"
#include "layby/error.hpp"

namespace layby::http {

/// One client of a server: it reads a request, waits for the response and writes it. For the server's thread only.
class ServerConnection : public std::enable_shared_from_this<ServerConnection> {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void handle(const std::shared_ptr<ServerConnection>& connection, Request request) = 0;
    virtual void on_closed(const std::shared_ptr<ServerConnection>& connection) = 0;
  };

  /// `tls` is null for plain HTTP.
  ServerConnection(Socket socket, SSL_CTX* tls, const ServerOptions& options, Owner& owner)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), options_(options), owner_(owner) {
    configure_socket(socket_);
    buffer_.reserve(read_buffer_bytes);
    error_code ignored;
    peer_ = socket_.remote_endpoint(ignored).address().to_string();
    if (SSL* session = tls != nullptr ? SSL_new(tls) : nullptr) tls_.emplace(socket_, session);
    lacks_session_ = tls != nullptr && !tls_;
  }

  /// If `has_capacity` is false, it responds with 503 and closes.
  void start(bool has_capacity) {
    if (lacks_session_) return close();
    has_capacity_ = has_capacity;
    if (!tls_) return on_handshake({});
    enter_phase(Phase::reading, options_.client_timeout);
    tls_->async_handshake(asio::ssl::stream_base::server, make_continuation(&ServerConnection::on_handshake));
  }

  void send_response(Response response) {
    if (phase_ != Phase::handling) return;
    if (!keep_alive_) response.headers.push_back({"Connection", "close"});
    output_ = serialize_response(response, beast_http::obsolete_reason(beast_http::int_to_status(response.status)),
                                 is_head_request_);
    enter_phase(Phase::writing, options_.client_timeout);
    write_output(&ServerConnection::on_written);
  }

  /// Closes, after at most `linger_timeout` if a response is being written.
  void finish() {
    finishing_ = true;
    phase_ == Phase::writing ? enter_phase(Phase::writing, linger_timeout) : close();
  }

  void close() {
    phase_ = Phase::closed;
    close_quietly(socket_);
    timer_.cancel();
    owner_.on_closed(shared_from_this());
  }

  [[nodiscard]] const std::string& get_peer() const { return peer_; }

  /// Since when the client has had to send a request or to read a response. None while it waits for the server.
  [[nodiscard]] std::optional<Timer::time_point> get_client_wait_start() const {
    return phase_ == Phase::handling ? std::nullopt : std::optional{phase_started_at_};
  }

 private:
  enum class Phase { reading, handling, writing, lingering, closed };
  using Step = void (ServerConnection::*)(error_code);
  static constexpr Duration linger_timeout = std::chrono::seconds{2};

  struct Continuation {
    std::shared_ptr<ServerConnection> self;
    Step step;

    void operator()(error_code error, std::size_t /*bytes*/ = 0) const {
      if (self->phase_ != Phase::closed) std::invoke(step, *self, error);
    }
  };

  Continuation make_continuation(Step step) { return {shared_from_this(), step}; }

  template <class Function>
  void visit_stream(Function function) {
    tls_ ? function(*tls_) : function(socket_);
  }

  void on_handshake(error_code error) {
    if (!error) return has_capacity_ ? read_request() : reject_request(503, "too many connections; try again later");
    if (error.category() != asio::error::get_ssl_category() || ERR_GET_REASON(error.value()) != SSL_R_HTTP_REQUEST) {
      return close();
    }
    tls_.reset();
    reject_request(400, std::string{tls_required_message});
  }

  void read_request() {
    enter_phase(Phase::reading, options_.client_timeout);
    parser_.emplace();
    parser_->header_limit(static_cast<std::uint32_t>(options_.max_header_bytes));
    parser_->body_limit(options_.max_body_bytes);
    visit_stream([this](auto& stream) {
      beast_http::async_read_header(stream, buffer_, *parser_, make_continuation(&ServerConnection::on_header));
    });
  }

  void write_output(Step next) {
    visit_stream([&](auto& stream) { asio::async_write(stream, asio::buffer(output_), make_continuation(next)); });
  }

  /// Both send a response and then close.
  void reject_request(int status, const std::string& message) { reject_request(make_text_response(status, message)); }
  void reject_request(Response response) {
    keep_alive_ = false;
    phase_ = Phase::handling;
    send_response(std::move(response));
  }

  Request take_request() {
    auto& message = parser_->get();
    return {message.method_string(), message.target(), to_fields(message), std::exchange(message.body(), {}), peer_};
  }

  void enter_phase(Phase phase, Duration timeout) {
    phase_ = phase;
    phase_started_at_ = Timer::clock_type::now();
    timer_.expires_at(phase_started_at_ + timeout);
    timer_.async_wait(make_continuation(&ServerConnection::on_timer));
  }

  void on_timer(error_code error) {
    if (error || timer_.expiry() > Timer::clock_type::now()) return;
    phase_ == Phase::handling ? reject_request(504, "the request handler timed out") : close();
  }

  void on_header(error_code error) {
    if (error || parser_->is_done()) return on_request(error);
    const auto length = parser_->content_length();
    if (options_.check_large_request && (!length || *length > options_.small_body_bytes)) {
      if (auto rejection = options_.check_large_request(take_request())) return reject_request(std::move(*rejection));
    }
    if (!boost::beast::iequals(parser_->get()[beast_http::field::expect], "100-continue")) return read_body({});
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    write_output(&ServerConnection::read_body);
  }

  void read_body(error_code error) {
    if (error) return close();
    visit_stream([this](auto& stream) {
      beast_http::async_read(stream, buffer_, *parser_, make_continuation(&ServerConnection::on_request));
    });
  }

  void on_request(error_code error) {
    auto& message = parser_->get();
    is_head_request_ = message.method() == beast_http::verb::head;
    if (error) return on_bad_request(error);
    try {
      parse_target(message.target());
    } catch (const FormatError& format_error) {
      return reject_request(400, format_error.what());
    }
    keep_alive_ = message.keep_alive() && message.version() == 11;
    enter_phase(Phase::handling, options_.handler_timeout);
    owner_.handle(shared_from_this(), take_request());
  }

  void on_bad_request(error_code error) {
    if (error == beast_http::error::header_limit || error == beast_http::error::header_field_value_too_large) {
      reject_request(431, std::format("the headers are too large: the limit is {} bytes", options_.max_header_bytes));
    } else if (error == beast_http::error::body_limit) {
      reject_request(413, std::format("the body is too large: the limit is {} bytes", options_.max_body_bytes));
    } else if (parser_->got_some()) {
      reject_request(400, std::format("the request is not valid HTTP: {}", error.message()));
    } else {
      close();
    }
  }

  void on_written(error_code error) {
    std::string{}.swap(output_);
    if (error || finishing_) return close();
    if (keep_alive_) return read_request();
    enter_phase(Phase::lingering, linger_timeout);
    linger(socket_.shutdown(Socket::shutdown_send, error));
  }

  // Closing with unread input resets the connection, which can discard the response before the client reads it.
  void linger(error_code error) {
    if (error) return close();
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(read_buffer_bytes), make_continuation(&ServerConnection::linger));
  }

  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  std::string peer_;
  Timer timer_;
  Timer::time_point phase_started_at_;
  const ServerOptions& options_;
  Owner& owner_;
  boost::beast::flat_buffer buffer_{options_.max_header_bytes + read_buffer_bytes};
  std::optional<beast_http::request_parser<beast_http::string_body>> parser_;
  std::string output_;
  Phase phase_ = Phase::reading;
  bool lacks_session_ = false;
  bool has_capacity_ = true;
  bool keep_alive_ = false;
  bool is_head_request_ = false;
  bool finishing_ = false;
};

}  // namespace layby::http
