#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <boost/asio/connect.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <openssl/x509.h>

#include "http/beast.hpp"
#include "http/client.hpp"

namespace layby::http {

/// A Beast body that keeps the first `limit` bytes of a longer one. Beast's own limit discards them all.
struct CappedBody {
  // NOLINTBEGIN(readability-identifier-naming): Beast chooses these names.
  struct value_type {
    std::string text;
    std::size_t limit = 0;
  };

  struct reader {
    value_type& body;

    reader(const auto& /*header*/, value_type& value) : body(value) {}
    static void init(const boost::optional<std::uint64_t>& /*length*/, error_code& error) { error = {}; }
    static void finish(error_code& error) { error = {}; }

    std::size_t put(asio::const_buffer bytes, error_code& error) {
      const std::size_t copied_bytes = std::min(bytes.size(), body.limit - body.text.size());
      body.text.append(static_cast<const char*>(bytes.data()), copied_bytes);
      error = copied_bytes < bytes.size() ? beast_http::error::body_limit : error_code{};
      return copied_bytes;
    }
  };
  // NOLINTEND(readability-identifier-naming)
};

/// A connection to a server, for the client's thread only. It is always reading, so it notices at once that the server
/// closed it while idle, or responded before it had the whole request.
class ClientConnection : public std::enable_shared_from_this<ClientConnection> {
 public:
  using Callback = std::function<void(Result)>;

  ClientConnection(asio::io_context& io, asio::ssl::context* tls, const ClientOptions& options)
      : resolver_(io), socket_(io), options_(options) {
    if (tls != nullptr) tls_.emplace(socket_, *tls);
    buffer_.reserve(read_buffer_bytes);
  }

  /// Success is `responded` with an empty response.
  void open(const Url& url, Callback callback) {
    callback_ = std::move(callback);
    if (tls_) set_expected_host(url.host);
    resolver_.async_resolve(
        url.host, std::to_string(url.port), tcp::resolver::numeric_service,
        [self = shared_from_this()](error_code error, const tcp::resolver::results_type& endpoints) {
          if (error || self->closed_) return self->fail(Result::Kind::unreachable, error.message());
          asio::async_connect(self->socket_, endpoints, self->make_continuation(&ClientConnection::on_connected));
        });
  }

  void send_request(const std::shared_ptr<const std::string>& request, Callback callback) {
    callback_ = std::move(callback);
    parser_->skip(request->starts_with("HEAD "));
    request_written_ = false;
    // After a failed write, the read ends the exchange: the server may have sent an error response.
    visit_stream([&](auto& stream) {
      asio::async_write(
          stream, asio::buffer(*request),
          [self = shared_from_this(), request](error_code error, std::size_t) { self->request_written_ = !error; });
    });
  }

  /// No callback runs after this.
  void close() {
    closed_ = true;
    callback_ = nullptr;
    resolver_.cancel();
    close_quietly(socket_);
  }

  [[nodiscard]] bool is_closed() const { return closed_; }
  [[nodiscard]] bool has_tls_failed() const { return tls_failed_; }
  [[nodiscard]] bool has_response_started() const { return parser_->got_some(); }

 private:
  using Step = void (ClientConnection::*)(error_code);
  static constexpr std::uint32_t max_header_bytes = 64 * 1024;

  struct Continuation {
    std::shared_ptr<ClientConnection> self;
    Step step;

    void operator()(error_code error, const auto&... /*details*/) const {
      if (!self->closed_) std::invoke(step, *self, error);
    }
  };

  Continuation make_continuation(Step step) { return {shared_from_this(), step}; }

  template <class Function>
  void visit_stream(Function function) {
    tls_ ? function(*tls_) : function(socket_);
  }

  void set_expected_host(const std::string& host) {
    SSL* ssl = tls_->native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) == 1) return;
    SSL_set1_host(ssl, host.c_str());
    SSL_set_tlsext_host_name(ssl, host.c_str());
  }

  void on_connected(error_code error) {
    if (error) return fail(Result::Kind::unreachable, error.message());
    configure_socket(socket_);
    if (!tls_) return on_handshake({});
    tls_->async_handshake(asio::ssl::stream_base::client, make_continuation(&ClientConnection::on_handshake));
  }

  void on_handshake(error_code error) {
    if (!error) {
      read_response();
      return std::exchange(callback_, {})({});
    }
    tls_failed_ = true;
    const long verify_result = SSL_get_verify_result(tls_->native_handle());
    if (verify_result == X509_V_OK)
      return fail(Result::Kind::unreachable, "the TLS handshake failed: " + error.message());
    fail(Result::Kind::unreachable, std::string{"its certificate was refused: "} +
                                        X509_verify_cert_error_string(verify_result) +
                                        (options_.ca_file ? "" : " (SSL_CERT_FILE names the certificates to trust)"));
  }

  void read_response() {
    parser_.emplace();
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(boost::none);
    parser_->get().body().limit = options_.max_body_bytes;
    visit_stream([this](auto& stream) {
      beast_http::async_read(stream, buffer_, *parser_, make_continuation(&ClientConnection::on_read));
    });
  }

  void on_read(error_code error) {
    // Many servers end a body that has no length by closing, with no TLS close_notify.
    if (error == asio::ssl::error::stream_truncated && parser_->is_header_done()) parser_->put_eof(error);
    const bool truncated = error == beast_http::error::body_limit;
    if (!callback_ || (error && !truncated)) {
      const bool closed_by_peer =
          error == beast_http::error::end_of_stream || error == asio::ssl::error::stream_truncated;
      return fail(Result::Kind::no_response, closed_by_peer ? "it closed the connection" : error.message());
    }
    auto& message = parser_->get();
    if (message.result_int() / 100 == 1 && message.result() != beast_http::status::switching_protocols)
      return read_response();

    Result result{
        .response = {static_cast<int>(message.result_int()), to_fields(message), std::move(message.body().text)},
        .truncated = truncated};
    const Callback callback = std::exchange(callback_, {});
    const bool reusable =
        !truncated && request_written_ && parser_->keep_alive() && !parser_->upgrade() && buffer_.size() == 0;
    reusable ? read_response() : close();
    callback(std::move(result));
  }

  void fail(Result::Kind kind, std::string error_message) {
    const Callback callback = std::exchange(callback_, {});
    close();
    if (callback) callback({.kind = kind, .error = std::move(error_message)});
  }

  tcp::resolver resolver_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  const ClientOptions& options_;
  boost::beast::flat_buffer buffer_{max_header_bytes + read_buffer_bytes};
  std::optional<beast_http::response_parser<CappedBody>> parser_;
  Callback callback_;
  bool tls_failed_ = false;
  bool request_written_ = false;
  bool closed_ = false;
};

}  // namespace layby::http
