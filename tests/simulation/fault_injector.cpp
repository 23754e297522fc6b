#include "simulation/fault_injector.hpp"

#include <format>

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

class FaultInjector {
 public:
  FaultInjector(World& world, ProcessGroup& nodes, ProcessGroup& ops)
      : world_(world), dice_(world.random), nodes_(nodes), ops_(ops) {}

  void inject_fault(Fault fault) {
    ProcessGroup& fleet = fault != Fault::handler_outage && dice_.one_in(3) ? ops_ : nodes_;
    if (fleet.get_live_members().empty()) return;
    Member& target = *dice_.pick_from(fleet.get_live_members());
    switch (fault) {
      case Fault::crash:
        return schedule_fault(target, make_crash(target, "crash"));
      case Fault::crash_in_commit:
        target.link->mid_commit = make_crash(target, "crash in a commit");
        return;
      case Fault::freeze:
        return schedule_fault(target, make_freeze(target, "freeze"));
      case Fault::freeze_in_commit:
        target.link->mid_commit = make_freeze(target, "freeze in a commit");
        return;
      case Fault::cut_link:
        target.link->cut_until = draw_fault_end("cut link", target.process.name);
        return;
      case Fault::broker_outage:
        for (const Nanos end = draw_fault_end("broker outage", "all"); Member* element : get_all_members())
          element->link->cut_until = end;
        return;
      case Fault::clock_jump:
        world_.journal.fault("clock jump", target.process.name);
        target.process.skew += dice_.between(-1h, 1h);
        return;
      case Fault::compaction:
        world_.journal.fault("compaction");
        return world_.cluster.compact();
      case Fault::join:
        if (fleet.get_live_members().size() > 3) return;
        world_.journal.fault("process joins");
        return fleet.start();
      case Fault::leave:
        world_.journal.fault("process leaves", target.process.name);
        return fleet.request_stop(target);
      case Fault::handler_outage:
        target.handler_down_until = draw_fault_end("handler outage", target.process.name);
    }
  }

  void end() {
    world_.faults_active = false;
    world_.journal.trace("THE FAULTS STOP");
    for (Member* member : get_all_members()) {
      member->process.pending_fault = {};
      member->process.stall_odds = 0;
      member->link->mid_commit = {};
      member->link->message_fault_odds = 0;
    }
    // Freezes and cuts last until their scheduled end. A slow message may take longer, and still cost a lease.
    world_.scheduler.wait(nullptr, last_end_);
    world_.record_membership_change(world_.plan.message_fault_odds > 0 ? 1s : 0s);
  }

 private:
  [[nodiscard]] std::vector<Member*> get_all_members() const {
    std::vector<Member*> all = nodes_.get_live_members();
    all.insert(all.end(), ops_.get_live_members().begin(), ops_.get_live_members().end());
    return all;
  }

  /// Some are shorter than a lease, and some longer.
  Nanos draw_fault_end(std::string_view fault, std::string_view target) {
    const Nanos length = dice_.between(10ms, world_.plan.node.lease * dice_.pick({1, 2}) + 500ms);
    world_.journal.fault(fault, std::format("{} for {} ms", target, length / 1ms));
    last_end_ = std::max(last_end_, world_.scheduler.now() + length);
    return world_.scheduler.now() + length;
  }

  void schedule_fault(Member& target, std::function<void()> fault) {
    target.process.steps_until_fault = dice_.between(1, 300);
    target.process.pending_fault = std::move(fault);
  }

  std::function<void()> make_crash(Member& target, std::string_view name) {
    return [this, &target, name] {
      world_.journal.fault(name);
      target.fleet.kill(target);
    };
  }

  std::function<void()> make_freeze(Member& target, std::string_view name) {
    return [this, &target, name] { target.process.frozen_until = draw_fault_end(name, target.process.name); };
  }

  World& world_;
  Random& dice_;
  ProcessGroup& nodes_;
  ProcessGroup& ops_;
  Nanos last_end_{};
};

}  // namespace

void inject_faults(World& world, ProcessGroup& nodes, ProcessGroup& ops) {
  FaultInjector storm{world, nodes, ops};
  while (world.scheduler.now() < world.plan.fault_phase_duration) {
    world.sleep(0ms, world.plan.mean_fault_interval * 2);
    storm.inject_fault(world.random.pick_from(world.plan.faults));
  }
  storm.end();
}

}  // namespace layby::simulation
