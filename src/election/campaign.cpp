#include "layby/campaign.hpp"

#include <utility>

#include "election/elector_runtime.hpp"

namespace layby {

Tenure::Tenure(std::shared_ptr<election::ElectionDriver> driver, Term term, FencingToken token, std::stop_token ended)
    : driver_(std::move(driver)), term_(term), token_(token), ended_(std::move(ended)) {}

Tenure& Tenure::operator=(Tenure&& other) noexcept {
  if (this == &other) return *this;
  resign();
  driver_ = std::move(other.driver_);
  term_ = other.term_;
  token_ = other.token_;
  ended_ = std::move(other.ended_);
  return *this;
}

Tenure::~Tenure() { resign(); }

Duration Tenure::remaining() const { return driver_->get_remaining_lease(term_); }

std::vector<Offset> Tenure::commit(std::span<const Record> records) const { return driver_->commit(term_, records); }

void Tenure::resign() const {
  if (driver_) driver_->resign(term_);
}

Campaign::Campaign(std::shared_ptr<election::ElectionDriver> driver) : driver_(std::move(driver)) {}

Campaign& Campaign::operator=(Campaign&& other) noexcept {
  if (this == &other) return *this;
  if (driver_) driver_->close();
  driver_ = std::move(other.driver_);
  return *this;
}

Campaign::~Campaign() {
  if (driver_) driver_->close();
}

void Campaign::set_candidacy(Candidacy candidacy) const { driver_->set_candidate(candidacy == Candidacy::candidate); }

std::optional<Tenure> Campaign::wait_to_lead(const std::stop_token& stop) const { return driver_->wait_to_lead(stop); }

bool Campaign::caught_up() const { return driver_->get_status().caught_up; }

std::optional<MemberId> Campaign::holder() const { return driver_->get_status().holder; }

Elector::Elector(const Broker& broker, ElectorOptions options)
    : runtime_(std::make_unique<election::ElectorRuntime>(broker, std::move(options))) {}

Elector::~Elector() = default;

const MemberId& Elector::member() const { return runtime_->member(); }

Campaign Elector::campaign(const Role& role, Candidacy candidacy) {
  Campaign campaign{runtime_->start_driver(role)};
  campaign.set_candidacy(candidacy);
  return campaign;
}

}  // namespace layby
