#pragma once

#include <deque>
#include <stop_token>

#include "simulation/world.hpp"

namespace layby::simulation {

class ProcessGroup;

/// One start of a program.
struct Member {
  ProcessGroup& fleet;
  Process& process;
  std::shared_ptr<Link> link;
  std::stop_source stop{};
  bool leaving = false;
  /// Whether it has done more than start up.
  bool working = false;
  Nanos handler_down_until{};
};

/// Keeps some processes of one program running, as a service manager does.
class ProcessGroup {
 public:
  /// Runs until the member's stop is requested.
  using Program = std::function<void(World&, Member&)>;

  ProcessGroup(World& world, std::string name, Program program, Interceptors tampering)
      : world_(world), name_(std::move(name)), program_(std::move(program)), interceptors_(std::move(tampering)) {}

  /// Starts processes, now and whenever some have ended, until `count` are running.
  void set_target_count(int count);
  void start();
  /// If it is the caller's own process, the caller gets no further than its next step.
  void kill(Member& member);
  void request_stop(Member& member);

  [[nodiscard]] const std::vector<Member*>& get_live_members() const { return live_members_; }

 private:
  void run(Member& member);

  World& world_;
  std::string name_;
  Program program_;
  Interceptors interceptors_;
  std::deque<Member> members_;
  std::vector<Member*> live_members_;
  int target_count_ = 0;
};

/// The two programs.
void run_node(World& world, Member& member);
void run_ops_replica(World& world, Member& member);

inline constexpr std::string_view ops_token = "simulated";

}  // namespace layby::simulation
