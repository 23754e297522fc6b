#include <algorithm>
#include <format>
#include <utility>

#include "core/text.hpp"
#include "core/time.hpp"
#include "election/codec.hpp"
#include "election/numbers.hpp"
#include "election/timing.hpp"
#include "layby/coordination.hpp"

namespace layby {

using election::add_saturating;
using election::subtract_saturating;

struct CoordinationClient::PassResult {
  std::optional<Leadership> leadership{};
  Decision decision{};
  Offset end_offset = 0;
};

CoordinationClient::CoordinationClient(std::shared_ptr<CoordinationTransport> transport, LeaseConfig config,
                                       std::shared_ptr<const Clock> clock, Duration retry_interval)
    : transport_(std::move(transport)), config_(config), clock_(std::move(clock)), retry_interval_(retry_interval) {
  if (!transport_ || !clock_) throw ConfigError("CoordinationClient: transport and clock must not be null");
  if (retry_interval <= Duration{}) {
    throw ConfigError(std::format("CoordinationClient: retry_interval={}ms must be positive", retry_interval.count()));
  }
}

RoleState CoordinationClient::read_state(const Role& role) const {
  return RoleState::fold(role, transport_->read(role, {}).records);
}

LeadershipStatus CoordinationClient::describe(const Role& role) const {
  return {role, transport_->describe(role), read_state(role)};
}

std::optional<Leadership> CoordinationClient::try_acquire(const Role& role, const MemberId& member) const {
  return run_pass(role, member, {}).leadership;
}

CoordinationClient::PassResult CoordinationClient::run_pass(const Role& role, const MemberId& member,
                                                            const std::stop_token& stop) const {
  using enum Decision::Action;
  const auto evaluate_succession = [&] {
    const auto read_result = transport_->read(role, stop);
    const RoleState state = RoleState::fold(role, read_result.records);
    return PassResult{.decision = Succession::evaluate(state, member, config_, clock_->now()),
                      .end_offset = read_result.end};
  };

  PassResult result = evaluate_succession();
  if (result.decision.action == not_registered) {
    Record registration = election::make_registration_record(role, member, clock_->now());
    registration.topic = transport_->topic();
    registration.partition = transport_->get_partition(role);
    transport_->append(registration);
    result = evaluate_succession();
  }
  if (result.decision.action != challenge && result.decision.action != hold) return result;

  // An open transaction hides later leases in its partition from other clients, so its timeout is one lease.
  const election::ElectionTiming timing{std::min(config_.duration(), election::max_lease)};
  try {
    result.leadership = Leadership{
        transport_, clock_, config_, role, member, transport_->acquire_epoch(role, timing.operation_timeout(), stop)};
  } catch (const FencedError&) {          // NOLINT(bugprone-empty-catch): the next pass reads the winner's lease.
  } catch (const UnknownOutcomeError&) {  // NOLINT(bugprone-empty-catch): Kafka reports a late fence this way.
  }
  return result;
}

Leadership CoordinationClient::acquire(const Role& role, const MemberId& member, Duration timeout,
                                       const std::stop_token& stop) const {
  timeout = std::max(timeout, Duration{});
  // `timeout` also applies in real time, in case `clock_` stops or moves backwards.
  const core::SteadyClock steady_clock;
  const Time steady_deadline = add_saturating(steady_clock.now(), timeout);
  const Time deadline = add_saturating(clock_->now(), timeout);

  try {
    while (!stop.stop_requested()) {
      PassResult result = run_pass(role, member, stop);
      if (result.leadership) return std::move(*result.leadership);

      const Time now = clock_->now();
      const Duration remaining =
          std::min(subtract_saturating(deadline, now), subtract_saturating(steady_deadline, steady_clock.now()));
      if (remaining == Duration{}) break;
      const bool is_waiting = result.decision.action == Decision::Action::wait;
      const Duration challenge_delay =
          is_waiting ? subtract_saturating(result.decision.wait_until, now) : Duration::max();
      transport_->wait(role, result.end_offset, std::min({challenge_delay, retry_interval_, remaining}), stop);
    }
  } catch (const BrokerError&) {
    if (!stop.stop_requested()) throw;
  }
  throw NotAcquiredError(std::format(
      "{} did not acquire role {} {}", core::escape_control_chars(member.str()), core::escape_control_chars(role.str()),
      stop.stop_requested() ? "before it was stopped" : std::format("within {} ms", timeout.count())));
}

}  // namespace layby
