#include "broker/durability_monitor.hpp"

#include <chrono>
#include <format>
#include <map>
#include <utility>

#include "core/auto_reset_event.hpp"
#include "core/join.hpp"

namespace layby::broker {
namespace {

constexpr Duration safe_check_interval = std::chrono::minutes{1};
/// Shorter, so that a problem clears soon after an administrator corrects it.
constexpr Duration unsafe_check_interval = std::chrono::seconds{5};

}  // namespace

std::optional<std::string> ensure_topics_durable(Backend& backend, std::span<const std::string> topics) {
  std::map<std::string, std::vector<std::string>> topics_by_defect;
  for (const std::string& topic : topics) {
    if (const auto defect = backend.ensure_durable(topic)) topics_by_defect[*defect].push_back(topic);
  }
  if (topics_by_defect.empty()) return std::nullopt;
  std::string problem = "acknowledged writes can be lost";
  for (const auto& [defect, unsafe_topics] : topics_by_defect) {
    problem += std::format("; {}: {}", core::join(unsafe_topics, ", "), defect);
  }
  return problem + "; `layby doctor` prints the corrections";
}

DurabilityMonitor::DurabilityMonitor(Backend& backend, std::vector<std::string> topics, core::Logger log,
                                     Listener on_change)
    : backend_(backend),
      topics_(std::move(topics)),
      log_(std::move(log)),
      on_change_(std::move(on_change)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::optional<std::string> DurabilityMonitor::get_problem() const {
  const core::Lock lock{mutex_};
  return problem_;
}

void DurabilityMonitor::run(const std::stop_token& stop) {
  for (Duration interval{}; core::sleep_for(interval, stop);) {
    interval = unsafe_check_interval;
    try {
      const auto problem = ensure_topics_durable(backend_, topics_);
      set_problem(problem);
      if (!problem) interval = safe_check_interval;
    } catch (const BrokerError& error) {
      log_.debug("cannot check the durability of topics: {}", error.what());
    }
  }
}

void DurabilityMonitor::set_problem(const std::optional<std::string>& problem) {
  {
    const core::Lock lock{mutex_};
    if (std::exchange(problem_, problem) == problem) return;
  }
  if (problem) log_.warning("{}", *problem);
  if (on_change_) on_change_(problem);
}

}  // namespace layby::broker
