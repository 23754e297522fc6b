#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "faults/deployment.hpp"
#include "faults/kafka_cluster.hpp"
#include "faults/small_disk.hpp"

namespace layby::faults {

/// Starts faults, several at a time, and ends each after a while. It also restarts what has stopped by itself, as a
/// supervisor would. For one thread.
class Nemesis {
 public:
  /// `cluster` and `disk` may be null.
  Nemesis(Deployment& deployment, KafkaCluster* cluster, const SmallDisk* disk, std::uint64_t seed);

  /// Starts a fault that lasts up to `max_duration`, unless its target has one already. All kinds are used before one
  /// repeats.
  void inject_fault(Duration max_duration);
  /// Ends the faults whose time is up, and restarts what has died.
  void poll();
  [[nodiscard]] bool is_idle() const { return active_.empty(); }

  [[nodiscard]] int get_fault_count() const;
  [[nodiscard]] const std::map<std::string, int>& counts() const { return counts_; }
  /// Processes that crashed, or failed to stop cleanly.
  [[nodiscard]] const std::vector<std::string>& crashes() const { return crashes_; }

 private:
  struct Fault {
    /// A target has at most one active fault.
    std::string target;
    std::function<void()> start;
    std::function<void()> end;
  };
  struct Active {
    const Fault* fault;
    checker::Instant until;
  };

  void add(const std::string& kind, Fault fault);
  void add_signals(Server& server);
  void add_link_faults(Member& member);
  void restart(Server& server, int sent);

  Deployment& deployment_;
  std::mt19937_64 random_;
  std::map<std::string, std::vector<Fault>> kinds_;
  /// The kinds that this round has not used yet.
  std::vector<std::string> remaining_kinds_;
  std::list<Active> active_;
  std::map<std::string, int> counts_;
  std::vector<std::string> crashes_;
};

}  // namespace layby::faults
