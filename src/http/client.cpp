#include "http/client.hpp"

#include <algorithm>
#include <format>
#include <future>
#include <thread>
#include <unordered_set>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "core/text.hpp"
#include "core/time.hpp"
#include "http/client_connection.hpp"
#include "http/tls.hpp"

namespace layby::http {
namespace {

using Kind = Result::Kind;
using Callback = ClientConnection::Callback;

// A firewall may drop an idle connection silently, and a request on it would then time out.
constexpr std::chrono::seconds max_idle_time{30};
// An exiting process closes its sockets one by one, so its listening socket may outlive a connection.
constexpr std::chrono::milliseconds process_exit_delay{20};

template <class Start>
Result wait_for_result(Start start) {
  const auto promise = std::make_shared<std::promise<Result>>();
  auto future = promise->get_future();
  start([promise](Result result) { promise->set_value(std::move(result)); });
  return future.get();
}

}  // namespace

/// Any thread may call `begin_request` and `start`. The calls and connections are used only by `thread_`, so there is
/// no lock.
class Client::Pool {
 public:
  Pool(Url url, ClientOptions options) : url_(std::move(url)), options_(std::move(options)) {}

  ~Pool() {
    asio::post(io_, [this] {
      stopping_ = true;
      for (const auto& call : std::exchange(calls_, {})) fail_call(call, "the call was cancelled");
      for (const IdleConnection& idle : idle_connections_) idle.connection->close();
    });
    work_guard_.reset();
    thread_.join();
  }

  [[nodiscard]] RequestText begin_request(std::string_view method, std::string_view target,
                                          bool has_authorization) const {
    RequestText request{method, target.empty() ? url_.target : target};
    request.add("Host", authority_);
    request.add("User-Agent", "layby/" LAYBY_VERSION);
    if (url_.credentials && !has_authorization)
      request.add("Authorization", "Basic " + core::to_base64(*url_.credentials));
    return request;
  }

  /// Without a request, it only connects.
  void start(std::shared_ptr<const std::string> request, Duration timeout, Callback callback) {
    asio::post(io_, [this, request = std::move(request), timeout, callback = std::move(callback)]() mutable {
      const auto call = std::make_shared<Call>(Call{std::move(request), std::move(callback), Timer{io_}});
      if (stopping_) return fail_call(call, "the call was cancelled");
      calls_.insert(call);
      start_deadline(call, std::min(timeout, options_.connect_timeout), timeout);
      if (call->request) call->connection = take_idle_connection();
      call->connection ? send_request(call, true) : connect(call);
    });
  }

 private:
  struct Call {
    std::shared_ptr<const std::string> request;
    Callback callback;
    Timer deadline;
    std::shared_ptr<ClientConnection> connection{};
    bool sent = false;
    bool server_gone = false;
  };
  using CallPtr = std::shared_ptr<Call>;

  struct IdleConnection {
    std::shared_ptr<ClientConnection> connection;
    Timer::time_point idle_since;
  };

  /// Ends the call after `timeout` if it has not been sent by then, and otherwise after `total_timeout`.
  void start_deadline(const CallPtr& call, Duration timeout, Duration total_timeout) {
    call->deadline.expires_after(timeout);
    call->deadline.async_wait([this, call, timeout, total_timeout](error_code error) {
      if (error || !call->callback) return;
      if (!call->sent) return fail_call(call, "timed out after " + core::format_duration(timeout));
      call->deadline.expires_after(total_timeout - timeout);
      call->deadline.async_wait([this, call, total_timeout](error_code later_error) {
        if (!later_error) fail_call(call, "timed out after " + core::format_duration(total_timeout));
      });
    });
  }

  std::shared_ptr<ClientConnection> take_idle_connection() {
    while (!idle_connections_.empty()) {
      IdleConnection idle = std::move(idle_connections_.back());
      idle_connections_.pop_back();
      if (!idle.connection->is_closed() && Timer::clock_type::now() - idle.idle_since < max_idle_time)
        return idle.connection;
      idle.connection->close();
    }
    return nullptr;
  }

  void connect(const CallPtr& call) {
    call->connection = std::make_shared<ClientConnection>(io_, tls_.get(), options_);
    call->connection->open(url_, [this, call](Result result) {
      call->server_gone = call->sent && result.kind != Kind::responded;
      if (result.kind != Kind::responded) return fail_call(call, result.error);
      if (call->request) return send_request(call, false);
      call->connection->close();
      finish(call, std::move(result));
    });
  }

  void send_request(const CallPtr& call, bool reused) {
    call->sent = true;
    call->connection->send_request(call->request, [this, call, reused](Result result) {
      const bool has_response = result.kind == Kind::responded;
      // The server may have closed the idle connection while the request was in transit.
      if (reused && (has_response ? result.response.status == 408 && call->connection->is_closed()
                                  : !call->connection->has_response_started())) {
        return connect(call);
      }
      if (!has_response)
        return options_.probe_after_disconnect ? probe_server(call, result.error) : fail_call(call, result.error);
      if (!call->connection->is_closed()) idle_connections_.push_back({call->connection, Timer::clock_type::now()});
      finish(call, std::move(result));
    });
  }

  void probe_server(const CallPtr& call, const std::string& error_message) {
    const auto timer = std::make_shared<Timer>(io_, process_exit_delay);
    timer->async_wait([this, call, error_message, timer](error_code) {
      if (!call->callback) return;
      call->connection = std::make_shared<ClientConnection>(io_, tls_.get(), options_);
      call->connection->open(url_, [this, call, error_message](const Result& result) {
        call->server_gone = result.kind != Kind::responded;
        fail_call(call, error_message);
      });
    });
  }

  // A request that was sent once stays `no_response` even if the server is now gone: it may have crashed the server.
  void fail_call(const CallPtr& call, const std::string& error_message) {
    if (!call->callback) return;
    if (call->connection) call->connection->close();
    finish(call, {.kind = call->sent ? Kind::no_response : Kind::unreachable,
                  .server_down = call->server_gone,
                  .error = std::format("{} {}: {}", call->sent ? "no answer from" : "cannot reach", url_.get_origin(),
                                       error_message),
                  .tls_failed = call->connection && call->connection->has_tls_failed()});
  }

  void finish(const CallPtr& call, Result result) {
    call->deadline.cancel();
    calls_.erase(call);
    // Posted behind the responses that are ready, so that a caller's thread is woken once for all of them.
    asio::post(io_, [callback = std::exchange(call->callback, {}), result = std::move(result)]() mutable {
      callback(std::move(result));
    });
  }

  const Url url_;
  const std::string authority_ = url_.get_authority();
  const ClientOptions options_;
  std::unique_ptr<asio::ssl::context> tls_ =
      url_.tls ? std::make_unique<asio::ssl::context>(make_client_tls_context(options_.ca_file).release()) : nullptr;
  asio::io_context io_{1};
  asio::executor_work_guard<Executor> work_guard_{io_.get_executor()};
  std::unordered_set<CallPtr> calls_;
  std::vector<IdleConnection> idle_connections_;
  bool stopping_ = false;
  std::thread thread_{[this] { io_.run(); }};
};

Client::Client(Url url, ClientOptions options) : pool_(std::make_unique<Pool>(std::move(url), std::move(options))) {}

Client::~Client() = default;

void Client::send(const Request& request, Duration timeout, std::function<void(Result)> callback) {
  RequestText text =
      pool_->begin_request(request.method, request.target, request.find_header("Authorization").has_value());
  for (const Field& field : request.headers) text.add(field.name, field.value);
  send(std::move(text), request.body, timeout, std::move(callback));
}

RequestText Client::begin_request(std::string_view method) const { return pool_->begin_request(method, {}, false); }

void Client::send(RequestText request, std::string_view body, Duration timeout, std::function<void(Result)> callback) {
  pool_->start(std::make_shared<const std::string>(std::move(request).finish(body)), timeout, std::move(callback));
}

Result Client::send_and_wait(const Request& request, Duration timeout) {
  return wait_for_result([&](Callback callback) { send(request, timeout, std::move(callback)); });
}

std::optional<std::string> Client::probe_connection(Duration timeout) {
  Result result = wait_for_result([&](Callback callback) { pool_->start(nullptr, timeout, std::move(callback)); });
  if (result.kind == Kind::responded) return std::nullopt;
  return std::move(result.error);
}

}  // namespace layby::http
