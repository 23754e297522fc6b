#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "core/auto_reset_event.hpp"
#include "core/mutex.hpp"
#include "layby/campaign.hpp"

namespace layby::election {

/// Longer than any test, so a test that passes with it has not waited for a lease to expire.
inline constexpr Duration long_lease = std::chrono::minutes{10};
/// The minimum that a loaded machine renews reliably.
inline constexpr Duration short_lease = std::chrono::seconds{3};

/// Throws if the campaign has not won within a minute.
inline Tenure wait_for_tenure(const Campaign& campaign) {
  std::stop_source timeout;
  const std::jthread timer{[&](const std::stop_token& done) {
    if (core::sleep_for(std::chrono::minutes{1}, done)) timeout.request_stop();
  }};
  auto tenure = campaign.wait_to_lead(timeout.get_token());
  if (!tenure) throw std::runtime_error("the campaign did not win");
  return std::move(*tenure);
}

inline bool has_ended(const Tenure& tenure) { return tenure.stop_token().stop_requested(); }

/// Models one process: an elector, its log and a campaign.
class TestMember {
 public:
  TestMember(const Broker& broker, const Role& role, const std::string& member, Duration lease = long_lease,
             Candidacy candidacy = Candidacy::candidate)
      : elector(broker, {.member = MemberId{member},
                         .lease = lease,
                         .log = [this](LogLevel, std::string_view line) { record_line(std::string{line}); },
                         .on_holder_change =
                             [this](const Role&, const std::optional<MemberId>& holder) {
                               record_line("holder: " + (holder ? holder->str() : "none"));
                             }}),
        campaign(elector.campaign(role, candidacy)) {}

  /// Whether a line of the log, or a "holder: NAME" from the callback, contains `text`.
  [[nodiscard]] bool has_logged(std::string_view text) const {
    const core::Lock lock{mutex_};
    return std::ranges::any_of(lines_, [&](const std::string& line) { return line.contains(text); });
  }

 private:
  void record_line(std::string line) {
    const core::Lock lock{mutex_};
    lines_.push_back(std::move(line));
  }

  mutable core::Mutex mutex_;
  std::vector<std::string> lines_ LAYBY_GUARDED_BY(mutex_);

 public:
  Elector elector;
  Campaign campaign;
};

}  // namespace layby::election
