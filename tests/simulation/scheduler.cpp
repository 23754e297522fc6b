#include "simulation/scheduler.hpp"

#include <algorithm>
#include <utility>

#include <boost/context/fiber.hpp>
#include <sys/mman.h>

#include "core/assert.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;
namespace context = boost::context;

constexpr Nanos time_slice = 5us;
/// Maximum number of consecutive context switches without a moment in which all fibers wait.
constexpr int max_spin_count = 1'000'000;
constexpr std::size_t stack_bytes = 512 * 1024;
constexpr std::size_t guard_bytes = 64 * 1024;

/// Stacks are kept from run to run.
char* get_stack(std::size_t number) {
  static std::array<char*, 8192> stacks{};
  char*& stack = stacks.at(number);
  if (stack == nullptr) {
    void* mapped =
        mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    LAYBY_ASSERT(mapped != MAP_FAILED && mprotect(mapped, guard_bytes, PROT_NONE) == 0);
    stack = static_cast<char*>(mapped);
  }
  return stack;
}

struct ExternalStack {
  char* memory;

  [[nodiscard]] context::stack_context allocate() const {
    context::stack_context stack;
    stack.size = stack_bytes - guard_bytes;
    stack.sp = memory + stack_bytes;
    return stack;
  }
  static void deallocate(context::stack_context& /*stack*/) {}
};

}  // namespace

/// Never destroyed, since that would unwind its stack.
struct Scheduler::Fiber {
  Process& process;
  std::uint64_t number;
  char* stack;
  context::fiber self{};
  context::fiber scheduler{};
  const void* awaited = nullptr;
  /// Of the one timer that still counts.
  std::uint64_t ticket = 0;
  bool woken = false;
  bool finished = false;
};

Scheduler::Scheduler(Random& random, std::uint64_t switch_odds) : dice_(random), switch_odds_(switch_odds) {}

Scheduler::~Scheduler() = default;

Process& Scheduler::launch(std::string name) {
  return processes_.emplace_back(Process{static_cast<int>(processes_.size()), std::move(name)});
}

Scheduler::Fiber& Scheduler::spawn(Process& process, std::function<void()> body) {
  if (free_stacks_.empty()) free_stacks_.push_back(get_stack(stacks_used_++));
  auto* fiber = new Fiber{process, ++tickets_, free_stacks_.back()};
  free_stacks_.pop_back();
  fiber->self = {std::allocator_arg, ExternalStack{fiber->stack},
                 [fiber, body = std::move(body)](context::fiber&& scheduler) mutable {
                   fiber->scheduler = std::move(scheduler);
                   std::exchange(body, {})();
                   fiber->finished = true;
                   return std::move(fiber->scheduler);
                 }};
  runnable_.push_back(fiber);
  return *fiber;
}

void Scheduler::schedule_after(Nanos delay, std::function<void()> event) {
  events_[++tickets_] = std::move(event);
  timers_.push({now_ + delay, tickets_, nullptr});
}

bool Scheduler::run(std::function<void()> main) {
  const Fiber& first = spawn(launch("harness"), std::move(main));
  for (int spin = 0; !first.finished; ++spin) {
    fire_timers();
    if (spin > max_spin_count || (runnable_.empty() && timers_.empty())) return false;
    if (runnable_.empty()) {
      now_ = timers_.top().at;
      spin = 0;
      continue;
    }
    std::swap(dice_.pick_from(runnable_), runnable_.back());
    Fiber& next = *runnable_.back();
    runnable_.pop_back();
    if (!next.process.alive) continue;
    next.process.frozen_until > now_ ? set_timer(next, next.process.frozen_until) : resume(next);
  }
  return true;
}

void Scheduler::fire_timers() {
  while (!timers_.empty() && timers_.top().at <= now_) {
    const auto [at, ticket, fiber] = timers_.top();
    timers_.pop();
    if (fiber == nullptr) {
      events_.extract(ticket).mapped()();
    } else if (fiber->ticket == ticket) {
      if (fiber->awaited != nullptr) std::erase(get_waiters(std::exchange(fiber->awaited, nullptr)), fiber);
      runnable_.push_back(fiber);
    }
  }
}

void Scheduler::resume(Fiber& fiber) {
  now_ += time_slice;
  ++switch_count_;
  fingerprint_ = (fingerprint_ ^ fiber.number) * 0x9e3779b97f4a7c15 + now_.count();
  fiber_ = &fiber;
  running = this;
  fiber.self = std::move(fiber.self).resume();
  running = nullptr;
  if (!fiber.finished) return;
  free_stacks_.push_back(fiber.stack);
  wake(&fiber);
}

void Scheduler::suspend() {
  Fiber& fiber = *fiber_;
  fiber.scheduler = std::move(fiber.scheduler).resume();
}

void Scheduler::set_timer(Fiber& fiber, Nanos at) {
  fiber.ticket = ++tickets_;
  timers_.push({at, fiber.ticket, &fiber});
}

std::vector<Scheduler::Fiber*>& Scheduler::get_waiters(const void* address) {
  return waiters_[reinterpret_cast<std::uintptr_t>(address) % waiters_.size()];
}

bool Scheduler::wait(const void* address, Nanos deadline) {
  Fiber& fiber = *fiber_;
  fiber.awaited = address;
  fiber.woken = false;
  if (address != nullptr) get_waiters(address).push_back(&fiber);
  if (deadline != never) set_timer(fiber, deadline);
  suspend();
  return fiber.woken;
}

void Scheduler::wake(const void* address, bool all) {
  std::vector<Fiber*>& list = get_waiters(address);
  for (auto at = list.begin(); at != list.end();) {
    Fiber& fiber = **at;
    if (fiber.awaited != address) {
      ++at;
      continue;
    }
    at = list.erase(at);
    fiber.awaited = nullptr;
    fiber.ticket = 0;
    fiber.woken = true;
    runnable_.push_back(&fiber);
    if (!all) return;
  }
}

void Scheduler::join(const Fiber& fiber) {
  while (!fiber.finished) wait(&fiber);
}

void Scheduler::step() {
  Process& process = fiber_->process;
  if (process.pending_fault && --process.steps_until_fault <= 0) std::exchange(process.pending_fault, {})();
  if (dice_.one_in(process.stall_odds)) {
    ++stall_count_;
    sleep(dice_.between(0ms, dice_.pick<Nanos>({3ms, 30ms, 300ms})));
  } else if (!process.alive || process.frozen_until > now_ || dice_.one_in(switch_odds_)) {
    runnable_.push_back(fiber_);
    suspend();
  }
}

Process& Scheduler::process() const { return fiber_->process; }

}  // namespace layby::simulation
