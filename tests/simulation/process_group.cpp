#include "simulation/process_group.hpp"

#include <format>

namespace layby::simulation {

using namespace std::chrono_literals;

void ProcessGroup::set_target_count(int count) {
  target_count_ = count;
  while (std::ssize(live_members_) < target_count_) start();
}

void ProcessGroup::start() {
  Process& process = world_.scheduler.launch(std::format("{}-{}", name_, members_.size() + 1));
  Member& member = members_.emplace_back(Member{*this, process, std::make_shared<Link>(world_.cluster, interceptors_)});
  live_members_.push_back(&member);
  if (world_.plan.skewed_clocks) {
    const auto max_value = world_.random.pick<Nanos>({100ms, 5s, 2h});
    process.skew = world_.random.between(-max_value, max_value);
    process.rate = world_.random.between(960, 1040) / 1000.0;
    world_.journal.fault("skewed clock",
                         std::format("{} by {} ms, at the rate {}", process.name, process.skew / 1ms, process.rate));
  }
  if (world_.faults_active) {
    process.stall_odds = world_.plan.stall_odds;
    member.link->message_fault_odds = world_.plan.message_fault_odds;
  }
  world_.record_membership_change();
  world_.scheduler.spawn(process, [this, &member] { run(member); });
}

void ProcessGroup::run(Member& member) {
  world_.journal.trace("starts as process {}", member.process.number);
  try {
    program_(world_, member);
    world_.journal.count("processes that stopped cleanly");
    world_.journal.trace("has left");
  } catch (const BrokerError& error) {
    if (member.working) world_.fail(std::format("{} stopped on a broker error: {}", member.process.name, error.what()));
    world_.journal.count("processes that could not start");
    world_.journal.trace("cannot start: {}", error.what());
  } catch (const std::exception& error) {
    world_.fail(std::format("{} failed: {}", member.process.name, error.what()));
    target_count_ = 0;
  }
  kill(member);
}

void ProcessGroup::kill(Member& member) {
  member.process.alive = false;
  std::erase(live_members_, &member);
  world_.record_membership_change();
  world_.scheduler.schedule_after(world_.random.between(0ms, world_.random.pick<Nanos>({100ms, 1500ms})), [this] {
    if (std::ssize(live_members_) < target_count_) start();
  });
}

void ProcessGroup::request_stop(Member& member) {
  member.leaving = true;
  world_.scheduler.spawn(member.process, [&member] { member.stop.request_stop(); });
}

}  // namespace layby::simulation
