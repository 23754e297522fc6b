#include "http/server.hpp"

#include <algorithm>
#include <atomic>
#include <format>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "core/elastic_thread_pool.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"
#include "http/server_connection.hpp"
#include "http/tls.hpp"

namespace layby::http {
namespace {

/// Lets any thread post to the server's thread, and does nothing once that has stopped. `mutex_` is a leaf lock.
class ExecutorHandle {
 public:
  explicit ExecutorHandle(asio::io_context& io) : io_(&io) {}

  template <class Function>
  void post(Function&& function) {
    const core::Lock lock{mutex_};
    if (io_ != nullptr) asio::post(*io_, std::forward<Function>(function));
  }

  void close() {
    const core::Lock lock{mutex_};
    io_ = nullptr;
  }

 private:
  core::Mutex mutex_;
  asio::io_context* io_ LAYBY_GUARDED_BY(mutex_);
};

/// The state that the copies of one Respond share.
class PendingResponse {
 public:
  PendingResponse(std::shared_ptr<ExecutorHandle> executor, std::weak_ptr<ServerConnection> connection)
      : executor_(std::move(executor)), connection_(std::move(connection)) {}
  PendingResponse(const PendingResponse&) = delete;
  PendingResponse& operator=(const PendingResponse&) = delete;
  ~PendingResponse() {
    if (!sent_) send_response(make_text_response(500, "the request failed; see the server's log"));
  }

  void send_response(Response response) {
    if (sent_.exchange(true)) return;
    try {
      validate_headers(response.headers);
      if (response.status < 200 || response.status > 599) {
        throw ConfigError(std::format("response status={} is out of range [200, 599]", response.status));
      }
    } catch (const ConfigError& error) {
      response = make_text_response(500, error.what());
    }
    executor_->post([weak_connection = connection_, response = std::move(response)]() mutable {
      if (const auto connection = weak_connection.lock()) connection->send_response(std::move(response));
    });
  }

 private:
  std::shared_ptr<ExecutorHandle> executor_;
  std::weak_ptr<ServerConnection> connection_;
  std::atomic<bool> sent_ = false;
};

}  // namespace

/// After construction, its sockets and connections are used only by `thread_`.
class Server::Listener final : ServerConnection::Owner {
 public:
  Listener(ServerOptions options, RequestHandler blocking_handler, AsyncRequestHandler async)
      : options_(std::move(options)), blocking_handler_(std::move(blocking_handler)), async_handler_(std::move(async)) {
    if (options_.tls) tls_.emplace(*options_.tls, log_);
    listen();
    accept();
    thread_ = std::thread{[this] { io_.run(); }};
  }

  ~Listener() override {
    asio::post(io_, [this] {
      close_quietly(acceptor_);
      accept_retry_timer_.cancel();
    });
    thread_pool_.join();
    asio::post(io_, [this] {
      for (const auto& connection : std::exchange(connections_, {})) connection->finish();
    });
    work_guard_.reset();
    thread_.join();
    executor_->close();
  }

  [[nodiscard]] const std::string& get_address() const { return address_; }
  [[nodiscard]] std::string get_url() const { return (tls_ ? "https://" : "http://") + address_; }

 private:
  void listen() {
    const Url listen_address = parse_address(options_.listen);
    try {
      const tcp::endpoint endpoint =
          *tcp::resolver{io_}.resolve(listen_address.host, std::to_string(listen_address.port)).begin();
      acceptor_ = {io_.get_executor(), endpoint};
    } catch (const boost::system::system_error& error) {
      throw Error(std::format("cannot listen on {}: {}; {}", options_.listen, error.code().message(),
                              error.code() == asio::error::address_in_use
                                  ? "stop the program that uses it, or choose another port"
                                  : "choose an address of this machine and a port that you may use"));
    }
    set_close_on_exec(acceptor_.native_handle());
    const tcp::endpoint bound = acceptor_.local_endpoint();
    const std::string host = bound.address().to_string();
    address_ = std::format("{}:{}", bound.address().is_v6() ? "[" + host + "]" : host, bound.port());
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, Socket socket) {
      if (!acceptor_.is_open()) return;
      if (!error) {
        add_connection(std::move(socket));
        return accept();
      }
      log_.warning("cannot accept a connection on {}: {}", address_, error.message());
      accept_retry_timer_.expires_after(std::chrono::seconds{1});
      accept_retry_timer_.async_wait([this](error_code) { accept(); });
    });
  }

  void add_connection(Socket socket) {
    const bool has_capacity = evict_connections();
    ServerConnection::Owner& owner = *this;
    const auto connection =
        std::make_shared<ServerConnection>(std::move(socket), tls_ ? tls_->get_context() : nullptr, options_, owner);
    connections_.insert(connection);
    connection->start(has_capacity);
  }

  bool evict_connections() {
    while (connections_.size() >= options_.max_connections) {
      const auto connection = select_connection_to_evict();
      if (!connection) return false;
      connection->close();
    }
    return true;
  }

  // The oldest waiting connection of the peer that has the most, so a peer that floods the server evicts only its own.
  [[nodiscard]] std::shared_ptr<ServerConnection> select_connection_to_evict() const {
    struct PeerConnections {
      std::size_t count = 0;
      std::shared_ptr<ServerConnection> oldest;
    };
    std::map<std::string_view, PeerConnections> peers;
    for (const auto& connection : connections_) {
      const auto wait_start = connection->get_client_wait_start();
      if (!wait_start) continue;
      PeerConnections& peer_connections = peers[connection->get_peer()];
      if (peer_connections.count++ == 0 || wait_start < peer_connections.oldest->get_client_wait_start())
        peer_connections.oldest = connection;
    }
    const auto busiest_peer = std::ranges::max_element(peers, {}, [](const auto& peer) { return peer.second.count; });
    return busiest_peer == peers.end() ? nullptr : busiest_peer->second.oldest;
  }

  void handle(const std::shared_ptr<ServerConnection>& connection, Request request) override {
    const Respond respond = [pending = std::make_shared<PendingResponse>(executor_, connection)](Response response) {
      pending->send_response(std::move(response));
    };
    log_exceptions([&] {
      if (async_handler_) return async_handler_(std::move(request), respond);
      const bool started = thread_pool_.try_submit([this, respond, request = std::move(request)] {
        log_exceptions([&] { respond(blocking_handler_(request)); });
      });
      if (!started) respond(make_text_response(503, "the server is busy or stopping; try again later"));
    });
  }

  void on_closed(const std::shared_ptr<ServerConnection>& connection) override { connections_.erase(connection); }

  template <class Function>
  void log_exceptions(Function function) const {
    try {
      function();
    } catch (const std::exception& error) {
      log_.error("a request to {} failed: {}", address_, error.what());
    }
  }

  ServerOptions options_;
  core::Logger log_{options_.log};
  std::optional<ServerTls> tls_;
  RequestHandler blocking_handler_;
  AsyncRequestHandler async_handler_;
  asio::io_context io_{1};
  std::shared_ptr<ExecutorHandle> executor_ = std::make_shared<ExecutorHandle>(io_);
  asio::executor_work_guard<Executor> work_guard_{io_.get_executor()};
  tcp::acceptor::rebind_executor<Executor>::other acceptor_{io_};
  Timer accept_retry_timer_{io_};
  std::string address_;
  std::set<std::shared_ptr<ServerConnection>> connections_;
  // A thread is still counted briefly after its response, when its connection may already need the next.
  core::ElasticThreadPool thread_pool_{2 * options_.max_connections};
  std::thread thread_;
};

Server::Server(ServerOptions options, RequestHandler handler)
    : listener_(std::make_unique<Listener>(std::move(options), std::move(handler), nullptr)) {}

Server::Server(ServerOptions options, AsyncRequestHandler handler)
    : listener_(std::make_unique<Listener>(std::move(options), nullptr, std::move(handler))) {}

Server::~Server() = default;

const std::string& Server::get_address() const { return listener_->get_address(); }

std::string Server::get_url() const { return listener_->get_url(); }

}  // namespace layby::http
