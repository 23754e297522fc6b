// The node, with its handler, and the ops replica.

#include <algorithm>
#include <array>
#include <format>
#include <optional>
#include <string>
#include <utility>

#include "checker/read_back.hpp"
#include "core/auto_reset_event.hpp"
#include "ops/service.hpp"
#include "simulation/process_group.hpp"
#include "subscription/node/node_runtime.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

/// Parts of log lines that show a path that seldom runs.
constexpr std::array counted_log_lines{"taken over",
                                       "handed over",
                                       "stops at its last checkpoint",
                                       "calls did not end in time",
                                       "seems to be down",
                                       "the handler is back",
                                       "is not ready",
                                       "could not take the role",
                                       "resigned as leader",
                                       "ops is not available",
                                       "publishing to ops works again",
                                       "the process died each time",
                                       "no answer within"};

LogSink make_log_sink(Journal& journal) {
  return [&journal](LogLevel /*level*/, std::string_view line) {
    journal.trace("{}", line);
    for (const char* part : counted_log_lines) {
      if (line.contains(part)) journal.count(std::format("log: {}", part));
    }
  };
}

bool is_hanging(const World& world, const Delivery& delivery, HandlerBehavior behavior) {
  const bool is_retry = delivery.attempt() > world.plan.subscription.attempts;
  return world.scheduler.now() < world.key_failures_end &&
         (behavior == HandlerBehavior::hanging || (behavior == HandlerBehavior::hanging_retry && is_retry));
}

Nanos draw_call_duration(World& world, const Delivery& delivery, HandlerBehavior behavior) {
  const Duration timeout = world.plan.subscription.timeout;
  if (is_hanging(world, delivery, behavior)) {
    world.journal.count("fault: hanging call");
    return std::min<Nanos>(timeout + 300ms, world.key_failures_end - world.scheduler.now());
  }
  if (behavior == HandlerBehavior::near_timeout) return timeout * 8 / 10;
  if (behavior == HandlerBehavior::timing_out && world.faults_active) return world.random.between(timeout, timeout * 3);
  return world.random.between(0ms, behavior == HandlerBehavior::slow ? 400ms : 10ms);
}

/// For the behaviors that fail until `key_failures_end`.
std::optional<Verdict> draw_key_failure(World& world, HandlerBehavior behavior) {
  const bool is_failing = world.scheduler.now() <= world.key_failures_end;
  if (behavior == HandlerBehavior::throttled && (is_failing || world.faults_active)) {
    const auto wait = world.random.pick<Duration>({300ms, 1500ms, 4s});
    return world.random.pick({unavailable("throttled", wait), retry("throttled", wait)});
  }
  if (!is_failing) return std::nullopt;
  if (behavior == HandlerBehavior::unavailable) return unavailable("tenant suspended");
  if (behavior == HandlerBehavior::hanging || behavior == HandlerBehavior::hanging_retry)
    return retry("upstream timeout");
  return std::nullopt;
}

Verdict make_success(World& world, const Delivery& delivery, HandlerBehavior behavior) {
  if (!world.history.output) return ok();
  Record output = checker::make_output(delivery, *world.history.output);
  if (behavior == HandlerBehavior::refused_output && (delivery.attempt() == 1 || !world.random.one_in(3))) {
    output.headers.push_back({std::string{invalid_record_header}, std::nullopt});
  }
  return ok({std::move(output)});
}

Verdict decide(World& world, const Member& member, const Delivery& delivery, HandlerBehavior behavior) {
  if (world.outage_verdict) return *world.outage_verdict;
  if (world.scheduler.now() < member.handler_down_until) {
    return world.random.pick({unreachable("refused"), unavailable("busy", 50ms), retry("down")});
  }
  if (behavior == HandlerBehavior::always_failing || (behavior == HandlerBehavior::failing && world.faults_active))
    return retry("no such customer");
  if (behavior == HandlerBehavior::poison && (delivery.attempt() == 1 || !world.random.one_in(3)))
    return reject("malformed");
  if ((behavior == HandlerBehavior::flaky || behavior == HandlerBehavior::timing_out) && world.faults_active &&
      !world.random.one_in(3)) {
    return world.random.pick(
        {retry("deadlock"), retry("lock timeout"), reject("conflict"), unavailable("busy"), interrupted("reset")});
  }
  if (auto failure = draw_key_failure(world, behavior)) return std::move(*failure);
  return make_success(world, delivery, behavior);
}

Verdict handle(World& world, Member& member, const Delivery& delivery) {
  member.working = true;
  const std::size_t index = world.history.calls.size();
  const auto behavior =
      delivery.tombstone() ? HandlerBehavior::healthy : static_cast<HandlerBehavior>(delivery.value().front());
  world.history.calls.push_back(
      {checker::get_position(world.history, delivery.topic(), delivery.partition(), delivery.offset()),
       member.process.number, delivery.term(), world.now()});
  world.history.calls.back().digest =
      checker::compute_digest(delivery.record().copy(delivery.topic(), delivery.partition()));
  const auto note = [&](std::string_view what) {
    world.journal.trace("{}[{}]@{} '{:.12}' in term {}: {}", delivery.topic(), delivery.partition(), delivery.offset(),
                        delivery.key().value_or("no key"), delivery.term().value, what);
  };
  note("called");
  world.scheduler.sleep(draw_call_duration(world, delivery, behavior));
  if (behavior == HandlerBehavior::crashing) {
    world.journal.fault("record that kills its process");
    member.fleet.kill(member);
    world.scheduler.wait(nullptr);
  }
  Verdict verdict = decide(world, member, delivery, behavior);
  // The checker finds a wait in the ledger by its reason.
  if (verdict.wait > 0ms) verdict.reason += std::format(" for {} ms in call {}", verdict.wait.count(), index);
  checker::Call& call = world.history.calls[index];
  call.ended = world.now();
  call.verdict = verdict.kind;
  call.wait = verdict.wait;
  call.reason = verdict.reason;
  call.output_refused = !verdict.emitted.empty() && !verdict.emitted.front().headers.empty();
  if (call.returned_ok()) {
    note(call.output_refused ? "ok, with an invalid output" : "ok");
  } else {
    note(verdict.reason);
    world.journal.count("fault: failed call");
  }
  return verdict;
}

}  // namespace

void run_node(World& world, Member& member) {
  NodeOptions options = world.plan.node;
  options.log = make_log_sink(world.journal);
  Subscription subscription = world.plan.subscription;
  if (world.random.one_in(3)) subscription.ready = [&] { return world.scheduler.now() >= member.handler_down_until; };

  subscription::NodeRuntime node{Broker{member.link}, world.history.subscription.service, options, world.plan.limits};
  if (world.plan.blocking_handler) {
    node.subscribe(subscription, [&](const Delivery& delivery) { return handle(world, member, delivery); });
  } else {
    node.subscribe(subscription, [&](const Delivery& delivery, const Completion& complete) {
      world.scheduler.spawn(member.process, [&, delivery, complete] { complete(handle(world, member, delivery)); });
    });
  }
  node.run(member.stop.get_token(), false);
}

void run_ops_replica(World& world, Member& member) {
  core::AutoResetEvent failed;
  ops::ServiceOptions options{.listen = member.process.name + ":8420",
                              .lease = world.plan.node.lease,
                              .log = make_log_sink(world.journal),
                              .on_failure = [&] { failed.notify(); }};
  options.tokens.add_token(ops_token, {"operator"});
  const ops::Service service{Broker{member.link}, std::move(options)};
  member.working = true;
  failed.wait_for(24h, member.stop.get_token());
  service.throw_if_failed();
}

}  // namespace layby::simulation
