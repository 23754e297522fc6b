#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "layby/clock.hpp"
#include "layby/coordination_transport.hpp"
#include "layby/error.hpp"
#include "layby/role.hpp"
#include "layby/succession.hpp"

/// Elections that the caller drives, on its own thread and clock. For background elections, see campaign.hpp.
namespace layby {

/// `acquire` timed out or was stopped.
class NotAcquiredError : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::not_acquired; }
};

/// One member's leadership of a role. It is not thread-safe. It never renews by itself. Any failed write ends it and
/// throws BrokerError; from then on, and after resigning, writes throw FencedError.
class Leadership {
 public:
  Leadership(Leadership&&) noexcept = default;
  /// Resigns the leadership that this object had, as the destructor does.
  Leadership& operator=(Leadership&& other) noexcept;
  /// Resigns. If that fails, the lease expires; call `resign` to get the error.
  ~Leadership();

  [[nodiscard]] const Role& role() const { return role_; }
  [[nodiscard]] const MemberId& member() const { return lease_.member; }
  [[nodiscard]] FencingToken token() const { return lease_.token; }
  [[nodiscard]] Term term() const { return term_; }
  /// The latest lease written.
  [[nodiscard]] const Lease& lease() const { return lease_; }
  [[nodiscard]] LeaseTiming timing() const { return {lease_, config_}; }

  /// Whether it has not ended and its lease is live.
  [[nodiscard]] bool held() const { return transport_ && timing().live_at(clock_->now()); }
  [[nodiscard]] bool renew_due() const { return transport_ && timing().renew_due_at(clock_->now()); }

  /// Writes a lease that starts now, even after expiry, unless another member has acquired the role.
  void renew();
  /// Stores all the records or none under this leadership's epoch, and returns their offsets.
  std::vector<Offset> commit(std::span<const Record> records);
  /// Clears the lease. The member stays registered.
  void resign();

 private:
  friend class CoordinationClient;
  Leadership(std::shared_ptr<CoordinationTransport> transport, std::shared_ptr<const Clock> clock, LeaseConfig config,
             Role role, const MemberId& member, FencingToken token);

  Offset write_lease_record(Record record);
  void release_writer();
  void try_resign() noexcept;

  /// Null once the leadership has ended.
  std::shared_ptr<CoordinationTransport> transport_;
  std::shared_ptr<const Clock> clock_;
  LeaseConfig config_;
  Role role_;
  Lease lease_;
  Term term_;
};

/// A role as a third party sees it.
struct LeadershipStatus {
  Role role;
  /// What the transaction coordinator reported, just before `state` was read. None if it knows no epoch.
  std::optional<RoleEpoch> epoch{};
  RoleState state{};

  /// The coordinator's token, or the token of no epoch.
  [[nodiscard]] FencingToken token() const { return epoch ? epoch->token : FencingToken{}; }
  /// Whether the role has an epoch. It keeps one after its holder resigns or dies.
  [[nodiscard]] bool held() const { return epoch.has_value(); }
  /// Whether the broker still accepts the writes of the lease's holder, whatever the lease's deadline.
  [[nodiscard]] bool current() const;
};

/// Elects one leader per role. It keeps no state between calls, and any thread may call it. Calls throw BrokerError,
/// or FormatError if the role's own latest records do not decode.
///
/// The broker enforces the epoch. The clock only decides when a member requests one, so clock skew shifts a
/// failover, and never lets two members write.
class CoordinationClient {
 public:
  static constexpr Duration default_retry_interval{500};

  /// `retry_interval` is the maximum delay between two passes of `acquire`. Throws ConfigError for a null pointer or an
  /// interval that is not positive.
  explicit CoordinationClient(std::shared_ptr<CoordinationTransport> transport, LeaseConfig config = {},
                              std::shared_ptr<const Clock> clock = std::make_shared<SystemClock>(),
                              Duration retry_interval = default_retry_interval);

  [[nodiscard]] const LeaseConfig& config() const { return config_; }

  [[nodiscard]] RoleState read_state(const Role& role) const;
  /// Acquires no epoch and writes nothing.
  [[nodiscard]] LeadershipStatus describe(const Role& role) const;

  /// One pass: registers `member` if necessary and, if Succession says `challenge` or `hold`, acquires an epoch and
  /// writes a lease. None if it must wait, or was fenced between those two steps.
  [[nodiscard]] std::optional<Leadership> try_acquire(const Role& role, const MemberId& member) const;

  /// Runs passes, at least one, until `member` wins. Between them it sleeps until its challenge time or a new record
  /// of the role. Throws NotAcquiredError after `timeout`, or once `stop` fires.
  [[nodiscard]] Leadership acquire(const Role& role, const MemberId& member, Duration timeout,
                                   const std::stop_token& stop = {}) const;

  /// Closes the transport, without resigning any leadership.
  void close() const { transport_->close(); }

 private:
  struct PassResult;
  [[nodiscard]] PassResult run_pass(const Role& role, const MemberId& member, const std::stop_token& stop) const;

  std::shared_ptr<CoordinationTransport> transport_;
  LeaseConfig config_;
  std::shared_ptr<const Clock> clock_;
  Duration retry_interval_;
};

}  // namespace layby
