#include "faults/nemesis.hpp"

#include <algorithm>
#include <csignal>
#include <format>
#include <print>

#include "core/time.hpp"

namespace layby::faults {
namespace {

void print_event(std::string_view what, std::string_view target) {
  std::print("{} {}: {}\n", core::format_time(std::chrono::floor<Duration>(now())), target, what);
  std::fflush(stdout);
}

}  // namespace

Nemesis::Nemesis(Deployment& deployment, KafkaCluster* cluster, const SmallDisk* disk, std::uint64_t seed)
    : deployment_(deployment), random_(seed) {
  for (Member& member : deployment.members()) {
    add_signals(member.server);
    if (member.link) add_link_faults(member);
  }
  if (cluster != nullptr) {
    for (Server& broker : cluster->brokers()) add_signals(broker);
  }
  if (disk != nullptr) add("full disk", {"disk", [disk] { disk->fill(); }, [disk] { disk->free(); }});
}

void Nemesis::add(const std::string& kind, Fault fault) { kinds_[kind].push_back(std::move(fault)); }

// A broker that gets SIGTERM hands its coordinators to the others, and takes them back when it returns.
void Nemesis::add_signals(Server& server) {
  const std::string& target = server.name();
  const std::string what = target.substr(0, target.find('-'));
  const auto send = [&server](int number) { return [&server, number] { server.send_signal(number); }; };
  add(what + " SIGKILL", {target, send(SIGKILL), [this, &server] { restart(server, SIGKILL); }});
  add(what + " SIGTERM", {target, send(SIGTERM), [this, &server] { restart(server, SIGTERM); }});
  add(what + " SIGSTOP", {target, send(SIGSTOP), send(SIGCONT)});
}

void Nemesis::add_link_faults(Member& member) {
  test::KafkaProxy& link = *member.link;
  const auto add_fault = [&](const std::string& kind, std::function<void()> start) {
    add(kind, {member.server.name(), std::move(start), [&link] { link.restore(); }});
  };
  add_fault("link cut", [&link] { link.cut(); });
  add_fault("link frozen", [&link] { link.hold(); });
  add_fault("link slow", [&link] { link.delay_requests(Duration{150}); });
  add_fault("commit's answer lost", [&link] { link.cut_after(test::KafkaApi::end_transaction); });
  add_fault("commit request delayed", [&link] { link.delay_commit(""); });
}

void Nemesis::inject_fault(Duration max_duration) {
  if (remaining_kinds_.empty()) {
    for (const auto& [kind, faults] : kinds_) remaining_kinds_.push_back(kind);
    std::ranges::shuffle(remaining_kinds_, random_);
  }
  const std::vector<Fault>& choices = kinds_.at(remaining_kinds_.back());
  const Fault& fault = choices[random_() % choices.size()];
  if (std::ranges::any_of(active_, [&](const Active& other) { return other.fault->target == fault.target; })) return;
  print_event(remaining_kinds_.back(), fault.target);
  ++counts_[remaining_kinds_.back()];
  remaining_kinds_.pop_back();
  fault.start();
  active_.push_back({&fault, now() + Duration{random_() % max_duration.count()}});
}

void Nemesis::poll() {
  active_.remove_if([](const Active& element) {
    if (now() < element.until) return false;
    element.fault->end();
    print_event("back", element.fault->target);
    return true;
  });
  for (Member& member : deployment_.members()) {
    const auto is_target = [&](const Active& element) { return element.fault->target == member.server.name(); };
    if (member.server.has_exited() && std::ranges::none_of(active_, is_target)) {
      print_event("stopped by itself", member.server.name());
      restart(member.server, 0);
    }
  }
}

// Status 1 is a refusal to start, as while the broker cannot be reached.
void Nemesis::restart(Server& server, int sent) {
  const int status = server.reap();
  const bool ended_by_signal = sent != 0 && (status == 0 || status == 128 + sent);
  if (!ended_by_signal && status != 1)
    crashes_.push_back(std::format("{} ended with status {}", server.name(), status));
  server.start();
}

int Nemesis::get_fault_count() const {
  int total = 0;
  for (const auto& [kind, count] : counts_) total += count;
  return total;
}

}  // namespace layby::faults
