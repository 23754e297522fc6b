#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "faults/orders.hpp"
#include "faults/server.hpp"
#include "http/client.hpp"
#include "support/kafka_proxy.hpp"

namespace layby::faults {

/// A replica did not respond, or returned a retriable status.
struct OpsUnavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A node or an ops replica. On Kafka, each has a link of its own to the brokers.
struct Member {
  std::unique_ptr<test::KafkaProxy> link;
  Server server;
};

/// Three nodes and two ops replicas, as real processes.
class Deployment {
 public:
  static constexpr std::size_t node_count = 3;
  static constexpr std::size_t replica_count = 2;

  /// `flag` and `broker` are -b and its hosts, or --data and its file.
  Deployment(const std::string& flag, const std::string& broker);

  [[nodiscard]] const RunNames& names() const { return names_; }
  /// The nodes, then the replicas.
  [[nodiscard]] std::deque<Member>& members() { return members_; }

  /// Returns the body of the replica's answer. Any thread may call it.
  std::string send_request(std::size_t replica, http::Request request);

  /// Every call that a node has logged so far.
  [[nodiscard]] std::vector<checker::Call> read_calls() const;

 private:
  RunNames names_{test::make_unique_name("faults")};
  test::TempDirectory call_log_directory_;
  std::deque<http::Client> replicas_;
  std::deque<Member> members_;
};

}  // namespace layby::faults
