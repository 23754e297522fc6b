#include "support/kafka_proxy.hpp"

#include <atomic>
#include <sstream>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <sys/socket.h>

#include "broker/wire.hpp"

namespace layby::test {
namespace {

namespace wire = broker::wire;

constexpr std::size_t length_bytes = 4;

/// One request or response with its length, or nothing once the connection ends.
std::optional<std::string> receive_frame(const core::Descriptor& socket) {
  std::string frame(length_bytes, '\0');
  const auto fill = [&](std::size_t from) {
    for (ssize_t received = 0; from < frame.size(); from += static_cast<std::size_t>(received)) {
      received = recv(socket.get(), frame.data() + from, frame.size() - from, 0);
      if (received <= 0) return false;
    }
    return true;
  };
  if (!fill(0)) return std::nullopt;
  frame.resize(length_bytes + wire::Reader{frame, "a frame"}.read_integer<std::uint32_t>());
  return fill(length_bytes) ? std::optional{std::move(frame)} : std::nullopt;
}

bool send_frame(const core::Descriptor& socket, std::string_view frame) {
  return send(socket.get(), frame.data(), frame.size(), MSG_NOSIGNAL) == std::ssize(frame);
}

/// A broker's host and port as Metadata and FindCoordinator responses encode them.
std::string encode_endpoint(int port) {
  std::string bytes = "127.0.0.1";
  wire::Writer{bytes}.write_integer<std::int32_t>(port);
  return bytes;
}

int parse_port(const std::string& address) { return std::stoi(address.substr(address.rfind(':') + 1)); }

/// The transactional id of an EndTxn request, in the versions that librdkafka sends.
std::string parse_transactional_id(std::string_view request) {
  wire::Reader reader{request.substr(length_bytes + 8), "a commit request"};
  reader.read_bytes(reader.read_integer<std::uint16_t>());
  return std::string{reader.read_bytes(reader.read_integer<std::uint16_t>())};
}

}  // namespace

struct KafkaProxy::Connection {
  core::Descriptor client;
  core::Descriptor broker;
  int broker_port = 0;
  /// The correlation id of the request whose response is to be lost.
  std::optional<std::int32_t> dropped_correlation_id{};
  std::atomic<int> running_thread_count = 2;
  std::jthread request_thread{};
  std::jthread response_thread{};

  void close() const {
    shutdown(client.get(), SHUT_RDWR);
    shutdown(broker.get(), SHUT_RDWR);
  }
};

KafkaProxy::KafkaProxy(const std::string& brokers) {
  std::istringstream list{brokers};
  for (std::string broker; std::getline(list, broker, ',');) listeners_.emplace_back(parse_port(broker));
  for (BrokerListener& listener : listeners_)
    listener.acceptor = std::jthread{[this, &listener] { accept_connections(listener); }};
}

KafkaProxy::~KafkaProxy() {
  cut();
  for (BrokerListener& listener : listeners_) {
    listener.socket.shut_down();
    listener.acceptor.join();
  }
  connections_.clear();
}

std::string KafkaProxy::address() const {
  std::string list;
  for (const BrokerListener& listener : listeners_) list += ",127.0.0.1:" + std::to_string(listener.socket.port());
  return list.substr(1);
}

Broker KafkaProxy::connect(LogSink log) const { return kafka({{"bootstrap.servers", address()}}, std::move(log)); }

void KafkaProxy::cut() {
  const std::scoped_lock lock{mutex_};
  set_state(State::cut);
}

void KafkaProxy::hold() {
  const std::scoped_lock lock{mutex_};
  set_state(State::held);
}

void KafkaProxy::delay_requests(Duration delay) {
  const std::scoped_lock lock{mutex_};
  delay_ = delay;
}

void KafkaProxy::restore() {
  const std::scoped_lock lock{mutex_};
  delay_ = {};
  cut_before_.reset();
  cut_after_.reset();
  set_state(State::open);
}

bool KafkaProxy::is_cut() {
  const std::scoped_lock lock{mutex_};
  return state_ == State::cut;
}

void KafkaProxy::cut_before(KafkaApi api) {
  const std::scoped_lock lock{mutex_};
  cut_before_ = api;
}

void KafkaProxy::cut_after(KafkaApi api) {
  const std::scoped_lock lock{mutex_};
  cut_after_ = api;
}

void KafkaProxy::delay_commit(std::string role) {
  const std::scoped_lock lock{mutex_};
  role_to_delay_ = std::move(role);
}

int KafkaProxy::get_delayed_commit_count() {
  const std::scoped_lock lock{mutex_};
  return delayed_commit_count_;
}

void KafkaProxy::set_state(State state) {
  state_ = state;
  changed_.notify_all();
  if (state != State::cut) return;
  for (const Connection& connection : connections_) connection.close();
}

bool KafkaProxy::wait_until_released(std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [this] { return state_ != State::held; });
  return state_ == State::open;
}

void KafkaProxy::accept_connections(const BrokerListener& listener) {
  for (core::Descriptor client; (client = listener.socket.accept()).get() >= 0; client = core::Descriptor{}) {
    const std::scoped_lock lock{mutex_};
    connections_.remove_if([](const Connection& connection) { return connection.running_thread_count == 0; });
    if (state_ == State::cut) continue;
    Connection& connection = connections_.emplace_back();
    connection.client = std::move(client);
    connection.broker = connect_loopback(listener.broker_port);
    connection.broker_port = listener.broker_port;
    const auto start = [this, &connection](auto pass) {
      return std::jthread{[this, &connection, pass] {
        (this->*pass)(connection);
        connection.close();
        --connection.running_thread_count;
      }};
    };
    connection.request_thread = start(&KafkaProxy::forward_requests);
    connection.response_thread = start(&KafkaProxy::forward_responses);
  }
}

void KafkaProxy::forward_requests(Connection& connection) {
  while (const auto frame = receive_frame(connection.client)) {
    wire::Reader header{std::string_view{*frame}.substr(length_bytes), "a request"};
    const auto api = KafkaApi{header.read_integer<std::int16_t>()};
    header.read_integer<std::int16_t>();
    std::unique_lock lock{mutex_};
    if (state_ == State::open && cut_before_ == api) {
      cut_before_.reset();
      set_state(State::cut);
    }
    if (!wait_until_released(lock) || !apply_commit_delay(connection, api, *frame, lock)) return;
    if (cut_after_ == api) {
      cut_after_.reset();
      connection.dropped_correlation_id = header.read_integer<std::int32_t>();
    }
    const Duration delay = delay_;
    lock.unlock();
    std::this_thread::sleep_for(delay);
    if (!send_frame(connection.broker, *frame)) return;
  }
}

bool KafkaProxy::apply_commit_delay(const Connection& connection, KafkaApi api, const std::string& request,
                                    std::unique_lock<std::mutex>& lock) {
  if (api == KafkaApi::end_transaction) {
    const std::string role = parse_transactional_id(request);
    if (role_to_delay_ && role.contains(*role_to_delay_)) {
      role_to_delay_.reset();
      delayed_commit_ = {role, request, connection.broker_port};
      ++delayed_commit_count_;
      return false;
    }
    if (delayed_commit_ && delayed_commit_->role == role) delayed_commit_->write_count = 0;
  }
  if (api == KafkaApi::produce && delayed_commit_ && request.contains(delayed_commit_->role) &&
      ++delayed_commit_->write_count == 2) {
    const DelayedCommit commit = *std::exchange(delayed_commit_, std::nullopt);
    lock.unlock();
    // Time for the first write to be stored. If it is not, the fault is only a milder one.
    std::this_thread::sleep_for(Duration{100});
    const core::Descriptor late_connection = connect_loopback(commit.broker_port);
    if (send_frame(late_connection, commit.request)) receive_frame(late_connection);
    lock.lock();
  }
  return true;
}

void KafkaProxy::forward_responses(Connection& connection) {
  while (auto frame = receive_frame(connection.broker)) {
    const auto correlation =
        wire::Reader{std::string_view{*frame}.substr(length_bytes), "a response"}.read_integer<std::int32_t>();
    std::unique_lock lock{mutex_};
    if (connection.dropped_correlation_id == correlation) set_state(State::cut);
    if (!wait_until_released(lock)) return;
    lock.unlock();
    for (const BrokerListener& listener : listeners_) {
      boost::replace_all(*frame, encode_endpoint(listener.broker_port), encode_endpoint(listener.socket.port()));
    }
    if (!send_frame(connection.client, *frame)) return;
  }
}

}  // namespace layby::test
