#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "layby/broker.hpp"
#include "layby/clock.hpp"
#include "layby/log.hpp"
#include "layby/record.hpp"
#include "layby/role.hpp"

/// Elections that run in the background:
///
///     layby::Elector elector{broker};
///     layby::Campaign campaign = elector.campaign(layby::Role{"billing"});
///     while (auto tenure = campaign.wait_to_lead(stop)) work(tenure->term(), tenure->stop_token());
namespace layby {

namespace election {
class ElectorRuntime;
class ElectionDriver;
}  // namespace election

/// One term of leadership of a role, renewed in the background. Thread-safe.
class Tenure {
 public:
  Tenure(Tenure&&) noexcept = default;
  /// Resigns the leadership that this object had.
  Tenure& operator=(Tenure&& other) noexcept;
  /// Resigns.
  ~Tenure();

  [[nodiscard]] Term term() const { return term_; }
  [[nodiscard]] FencingToken token() const { return token_; }

  /// Fires when this leadership ends for any reason. If the lease cannot be renewed, it fires a tenth of the lease
  /// before a successor can start. Its callbacks must be brief, and must not call `commit` or `resign`.
  [[nodiscard]] std::stop_token stop_token() const { return ended_; }

  /// The minimum time before a successor can start, unless this member resigns or is fenced. It continues to decrease
  /// after a failed renewal has ended the term.
  [[nodiscard]] Duration remaining() const;

  /// Stores all the records or none under this leadership's epoch, and returns their offsets. Any failure ends the
  /// leadership and throws BrokerError: UnknownOutcomeError if the records may have been stored, and FencedError if
  /// the leadership was over.
  std::vector<Offset> commit(std::span<const Record> records) const;  // NOLINT(modernize-use-nodiscard)

  /// Ends the leadership, if it is not over, and waits until the lease is cleared. If that fails, the failure is
  /// logged and the lease expires. A campaign that is still a candidate yields to the standbys, then claims again.
  void resign() const;

 private:
  friend class election::ElectionDriver;
  Tenure(std::shared_ptr<election::ElectionDriver> driver, Term term, FencingToken token, std::stop_token ended);

  std::shared_ptr<election::ElectionDriver> driver_;
  Term term_;
  FencingToken token_;
  std::stop_token ended_;
};

enum class Candidacy {
  /// Claims the role when it is vacant.
  candidate,
  /// Only follows the role, and can claim as soon as it becomes a candidate.
  withdrawn,
};

/// One member's participation in the election of one role. Thread-safe. Broker failures are logged and retried.
class Campaign {
 public:
  Campaign(Campaign&&) noexcept = default;
  Campaign& operator=(Campaign&& other) noexcept;
  /// Ends its leadership. The lease and the registration are cleared in the background; the Elector waits for that.
  ~Campaign();

  /// Does not block. Withdrawing does not end a Tenure, but resigns a term that `wait_to_lead` has not returned.
  void set_candidacy(Candidacy candidacy) const;

  /// Waits until this member leads. Each term is returned once. None if `stop` fired or the Elector was destroyed.
  /// After a lost leadership, the campaign claims again once this is called or the old Tenure is resigned.
  [[nodiscard]] std::optional<Tenure> wait_to_lead(const std::stop_token& stop = {}) const;

  /// Whether the role's records have been read. Until then there is no `holder`.
  [[nodiscard]] bool caught_up() const;

  /// The member whose lease is live, as far as this process has read. Does not block.
  [[nodiscard]] std::optional<MemberId> holder() const;

 private:
  friend class Elector;
  explicit Campaign(std::shared_ptr<election::ElectionDriver> driver);

  std::shared_ptr<election::ElectionDriver> driver_;
};

struct ElectorOptions {
  MemberId member = MemberId::unique();
  /// How long an unresponsive leader keeps its role: from 100 ms to 10 minutes. It renews three times per lease.
  Duration lease{10'000};
  LogSink log = log_to_stderr();
  /// Called when a campaign has caught up, and whenever its `holder` changes. Calls come one at a time from a thread
  /// that also ends expired leaderships, so they must be brief and not throw: no `commit`, `resign` or `wait_to_lead`.
  std::function<void(const Role&, const std::optional<MemberId>& holder)> on_holder_change{};
  /// If true, a campaign stands by and logs an error while a producer that is no member of this coordination topic
  /// commits under the role's transactional id. A failover between members costs no additional request.
  bool check_transactional_id = true;
};

/// Runs a process's campaigns, over one reader of the coordination topic. Thread-safe.
class Elector {
 public:
  /// Creates the coordination topic if it is missing. Throws ConfigError or BrokerError.
  explicit Elector(const Broker& broker, ElectorOptions options = {});
  Elector(const Elector&) = delete;
  Elector& operator=(const Elector&) = delete;
  /// Ends every campaign, and waits until they have resigned and deregistered.
  ~Elector();

  [[nodiscard]] const MemberId& member() const;

  /// Does not block. Throws ConfigError for a name that cannot be a transactional id.
  [[nodiscard]] Campaign campaign(const Role& role, Candidacy candidacy = Candidacy::candidate);

 private:
  std::unique_ptr<election::ElectorRuntime> runtime_;
};

}  // namespace layby
