#include <utility>

#include "election/codec.hpp"
#include "election/errors.hpp"
#include "layby/coordination.hpp"

namespace layby {

Leadership::Leadership(std::shared_ptr<CoordinationTransport> transport, std::shared_ptr<const Clock> clock,
                       LeaseConfig config, Role role, const MemberId& member, FencingToken token)
    : transport_(std::move(transport)),
      clock_(std::move(clock)),
      config_(config),
      role_(std::move(role)),
      lease_(config_.grant(member, token, clock_->now())),
      term_{write_lease_record(election::make_lease_record(role_, lease_, std::nullopt))} {}

Leadership& Leadership::operator=(Leadership&& other) noexcept {
  if (this == &other) return *this;
  try_resign();
  transport_ = std::move(other.transport_);
  clock_ = std::move(other.clock_);
  config_ = other.config_;
  role_ = std::move(other.role_);
  lease_ = std::move(other.lease_);
  term_ = other.term_;
  return *this;
}

Leadership::~Leadership() { try_resign(); }

void Leadership::renew() {
  const Lease renewed = config_.grant(member(), token(), clock_->now());
  write_lease_record(election::make_lease_record(role_, renewed, term_));
  lease_ = renewed;
}

std::vector<Offset> Leadership::commit(std::span<const Record> records) {
  if (!transport_) throw election::make_leadership_ended_error(role_);
  if (records.empty()) return {};
  try {
    return transport_->commit(role_, token(), records);
  } catch (...) {
    release_writer();
    throw;
  }
}

void Leadership::resign() {
  write_lease_record(election::make_tombstone({role_}));
  release_writer();
}

Offset Leadership::write_lease_record(Record record) {
  if (!transport_) throw election::make_leadership_ended_error(role_);
  record.topic = transport_->topic();
  record.partition = transport_->get_partition(role_);
  return commit({&record, 1}).front();
}

void Leadership::release_writer() { std::exchange(transport_, nullptr)->release(role_, token()); }

void Leadership::try_resign() noexcept {
  try {
    if (transport_) resign();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the lease expires instead.
  }
}

bool LeadershipStatus::current() const {
  if (!epoch || !state.lease) return false;
  if (epoch->token == state.lease->token) return true;
  // On Kafka 4 a Java producer's epoch increases with each commit, while its leases repeat its first token. Such
  // a client writes no term. A successor's first write is a lease, so the epoch's user wrote the latest one.
  return !state.term && epoch->in_use;
}

}  // namespace layby
