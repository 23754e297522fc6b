#include "election/elector_runtime.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "broker/durability_monitor.hpp"
#include "broker/validation.hpp"
#include "core/backoff.hpp"
#include "election/coordination_follower.hpp"

namespace layby::election {
namespace {

using namespace std::chrono_literals;

constexpr Duration idle_timeout = 1h;

std::shared_ptr<ElectorContext> make_context(const Broker& broker, ElectorOptions options) {
  if (options.lease < min_lease || options.lease > max_lease) {
    throw ConfigError(std::format("lease={}ms is out of range [{}, {}]", options.lease.count(),
                                  core::format_duration(min_lease), core::format_duration(max_lease)));
  }
  ensure_topic(*broker.backend());
  core::Logger log{options.log};
  if (const auto problem = broker::ensure_topics_durable(*broker.backend(), {&broker.names().coordination_topic, 1})) {
    log.warning("{}", *problem);
  }
  return std::make_shared<ElectorContext>(broker, std::move(options), std::move(log));
}

}  // namespace

ElectorRuntime::ElectorRuntime(const Broker& broker, ElectorOptions options)
    : context_(make_context(broker, std::move(options))),
      follower_thread_([this](const std::stop_token& stop) { run_follower(stop); }),
      timer_thread_([this](const std::stop_token& stop) { run_timer(stop); }) {}

ElectorRuntime::~ElectorRuntime() {
  for (const auto& driver : list_running_drivers()) driver->close();
  // The drivers need the follower and timer threads until they have finished.
  core::Lock lock{mutex_};
  const std::vector<DriverThread> threads = driver_threads_;
  lock.unlock();
  for (const DriverThread& thread : threads) thread.finished.wait();
}

std::shared_ptr<ElectionDriver> ElectorRuntime::start_driver(const Role& role) {
  broker::check_role(context_->broker.names(), role.str());
  auto driver = std::make_shared<ElectionDriver>(context_, role);
  const core::Lock lock{mutex_};
  driver_threads_.push_back({driver, std::async(std::launch::async, &ElectionDriver::run, driver.get())});
  context_->follower_event.notify();
  return driver;
}

std::vector<std::shared_ptr<ElectionDriver>> ElectorRuntime::list_running_drivers() {
  const core::Lock lock{mutex_};
  std::erase_if(driver_threads_,
                [](const DriverThread& thread) { return thread.finished.wait_for(0s) == std::future_status::ready; });
  std::vector<std::shared_ptr<ElectionDriver>> drivers(driver_threads_.size());
  std::ranges::transform(driver_threads_, drivers.begin(), &DriverThread::driver);
  return drivers;
}

void ElectorRuntime::run_follower(const std::stop_token& stop) {
  const std::string& topic = context_->broker.names().coordination_topic;
  std::optional<CoordinationFollower> follower;
  for (int failure_count = 0; !stop.stop_requested();) {
    try {
      if (follower && context_->topic_check_requested.exchange(false) && follower->has_topic_changed()) {
        context_->log.error("{} was recreated or has gained partitions; new terms may be lower than earlier ones",
                            topic);
        follower.reset();
      }
      if (!follower) follower.emplace(*context_);
      if (follower->poll(list_running_drivers())) {
        failure_count = 0;
      } else {
        context_->follower_event.wait_for(idle_timeout, stop);
      }
    } catch (const std::exception& error) {
      context_->log.warning("cannot follow {}: {}", topic, error.what());
      if (get_error_code(error) == ErrorCode::refused) follower.reset();
      core::sleep_for(core::compute_backoff(50ms, 5s, failure_count++), stop);
    }
  }
}

void ElectorRuntime::run_timer(const std::stop_token& stop) {
  std::map<std::shared_ptr<ElectionDriver>, std::optional<MemberId>> reported_holders;
  while (!stop.stop_requested()) {
    Time next_deadline = context_->clock.now() + idle_timeout;
    for (const auto& driver : list_running_drivers()) {
      next_deadline = std::min(next_deadline, driver->check_deadlines().value_or(next_deadline));
      const ElectionDriver::LeaderStatus status = driver->get_status();
      if (!status.caught_up || driver->is_closed() || !context_->options.on_holder_change) continue;
      const auto [reported, is_new] = reported_holders.try_emplace(driver);
      if (std::exchange(reported->second, status.holder) != status.holder || is_new) {
        context_->options.on_holder_change(driver->role(), status.holder);
      }
    }
    std::erase_if(reported_holders, [](const auto& entry) { return entry.first->is_closed(); });
    context_->timer_event.wait_for(next_deadline - context_->clock.now(), stop);
  }
}

}  // namespace layby::election
