#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "layby/broker.hpp"
#include "support/brokers.hpp"
#include "support/socket.hpp"

namespace layby::test {

/// API keys of the Kafka protocol.
enum class KafkaApi : std::int16_t { produce = 0, init_producer_id = 22, end_transaction = 26 };

/// A TCP proxy for Kafka that injects faults. It rewrites the broker addresses in every response, so a client that
/// bootstraps through it makes all its connections through it.
class KafkaProxy {
 public:
  /// `brokers` is every broker's 127.0.0.1:port, with commas between.
  explicit KafkaProxy(const std::string& brokers = get_kafka_address());
  KafkaProxy(const KafkaProxy&) = delete;
  KafkaProxy& operator=(const KafkaProxy&) = delete;
  ~KafkaProxy();

  /// For -b.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] Broker connect(LogSink log = {}) const;

  /// Closes every connection, and each new one at once.
  void cut();
  /// Keeps connections open but forwards nothing, as a frozen network does. What was sent arrives after `restore`.
  void hold();
  /// Delays each request.
  void delay_requests(Duration delay);
  /// Also cancels `cut_before` and `cut_after`.
  void restore();
  [[nodiscard]] bool is_cut();

  /// Cuts instead of forwarding the next request of type `api`.
  void cut_before(KafkaApi api);
  /// Forwards the next request of type `api`, and cuts instead of forwarding its response.
  void cut_after(KafkaApi api);

  /// Intercepts the next commit request of a role whose name contains `role`, and closes its connection, so that the
  /// client sends it again. The original arrives in the middle of a later transaction of that role.
  void delay_commit(std::string role);
  /// The number of commit requests that `delay_commit` has intercepted.
  [[nodiscard]] int get_delayed_commit_count();

 private:
  enum class State { open, held, cut };
  struct Connection;
  struct BrokerListener {
    int broker_port;
    Listener socket{};
    std::jthread acceptor{};
  };
  struct DelayedCommit {
    std::string role;
    std::string request;
    int broker_port;
    /// Of the role's open transaction.
    int write_count = 0;
  };

  void accept_connections(const BrokerListener& listener);
  /// Returns false if it has intercepted `request`.
  bool apply_commit_delay(const Connection& connection, KafkaApi api, const std::string& request,
                          std::unique_lock<std::mutex>& lock);
  void forward_requests(Connection& connection);
  void forward_responses(Connection& connection);
  /// Waits while held. Returns false if cut.
  bool wait_until_released(std::unique_lock<std::mutex>& lock);
  void set_state(State state);

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::open;
  std::optional<KafkaApi> cut_before_;
  std::optional<KafkaApi> cut_after_;
  Duration delay_{};
  std::optional<std::string> role_to_delay_;
  std::optional<DelayedCommit> delayed_commit_;
  int delayed_commit_count_ = 0;
  std::list<Connection> connections_;
  std::list<BrokerListener> listeners_;
};

}  // namespace layby::test
