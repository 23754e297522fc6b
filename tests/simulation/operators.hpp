#pragma once

#include <boost/json/fwd.hpp>

#include "simulation/process_group.hpp"

namespace layby::simulation {

/// Simulated operators on the ops API. They act on stale listings, race each other, and resend requests.
class Operators {
 public:
  Operators(World& world, const ProcessGroup& ops) : world_(world), ops_(ops) {}

  /// Starts the plan's operators, which run until the faults stop.
  void start();
  /// Waits until every action has its answer, and leaves the subscription running. False if the deadline came first.
  bool finish(Nanos deadline);

  /// Compares what ops shows of a blocked entry's held records with the entry and the source.
  void inspect_held();

  /// The body of a replica's answer, if that is 200.
  std::optional<std::string> send_request(const Member& replica, http::Request request);

 private:
  std::optional<boost::json::value> send_to_any_replica(http::Request request);
  void spawn_task(std::function<void()> work);
  void work();
  /// Returns how many records ops showed.
  std::optional<std::size_t> read_held(const boost::json::value& entry);
  void act_on(const boost::json::value& entry);
  void act_on_subscription(Action::Kind kind);
  std::size_t record_action(checker::SentAction action);
  void send(std::size_t action, const http::Request& request);
  /// Returns false if the action is not settled yet.
  bool record_result(std::size_t action, const boost::json::value& progress);
  boost::json::value poll_until(const http::Request& request,
                                const std::function<bool(const boost::json::value&)>& predicate);

  // jobs.cpp
  void run_job();
  void collect_job_results(const std::string& path, const boost::json::value& job, std::size_t first_action);

  World& world_;
  const ProcessGroup& ops_;
  int active_task_count_ = 0;
  int job_count_ = 0;
  bool paused_once_ = false;
};

}  // namespace layby::simulation
