#include "layby/role.hpp"

#include <algorithm>
#include <format>
#include <iterator>
#include <map>

#include "core/ids.hpp"
#include "core/text.hpp"
#include "election/codec.hpp"
#include "election/numbers.hpp"
#include "layby/error.hpp"

namespace layby {
namespace {

std::string validate_name(std::string_view label, std::string name) {
  if (name.empty() || name.size() > 249 || !core::is_utf8(name)) {
    throw ConfigError(std::format("invalid {} '{}': expected 1 to 249 bytes of UTF-8", label,
                                  core::escape_control_chars(core::truncate_utf8(name, 60))));
  }
  return name;
}

}  // namespace

Role::Role(std::string name) : name_(validate_name("role", std::move(name))) {}

MemberId::MemberId(std::string name) : name_(validate_name("member id", std::move(name))) {}

MemberId MemberId::unique() { return MemberId{core::generate_process_name()}; }

FencingToken::FencingToken(std::int64_t producer_id, std::int16_t producer_epoch)
    : producer_id_(producer_id), producer_epoch_(producer_epoch) {
  if (producer_id < 0 || producer_epoch < 0) {
    throw ConfigError(std::format("invalid token {}: producer_id and producer_epoch must not be negative", str()));
  }
}

FencingToken FencingToken::parse(std::string_view text) {
  const auto parts = election::parse_number_pair<std::int64_t, std::int16_t>(text);
  if (!parts) {
    throw ConfigError(std::format("invalid token '{}': expected PRODUCER_ID:EPOCH, such as 4242:7",
                                  core::escape_control_chars(core::truncate_utf8(text, 60))));
  }
  return {parts->first, parts->second};
}

std::string FencingToken::str() const { return std::format("{}:{}", producer_id_, producer_epoch_); }

RoleState RoleState::fold(const Role& role, std::span<const Record> records) {
  using election::DecodedRecord;
  std::map<std::optional<MemberId>, DecodedRecord> latest;
  for (const Record& record : records) {
    const auto decoded = election::decode_record(record);
    if (!decoded || decoded->key.role != role) continue;
    DecodedRecord& newest = latest.try_emplace(decoded->key.member, *decoded).first->second;
    if (decoded->offset > newest.offset) newest = *decoded;
  }

  RoleState state;
  for (const auto& [member, decoded] : latest) {
    if (const auto* undecodable = std::get_if<DecodedRecord::Undecodable>(&decoded.value)) {
      throw FormatError(std::format("the record of role '{}' at offset {} does not decode: {}",
                                    core::escape_control_chars(role.str()), decoded.offset, undecodable->reason));
    }
    election::fold_record(state, decoded);
  }
  std::ranges::sort(state.roster, {}, &Registration::offset);
  return state;
}

const Registration* RoleState::find(const MemberId& member) const {
  const auto position = std::ranges::find(roster, member, &Registration::member);
  return position == roster.end() ? nullptr : &*position;
}

std::optional<int> RoleState::rank(const MemberId& member) const {
  if (find(member) == nullptr) return std::nullopt;
  if (lease && lease->member == member) return 0;
  const auto candidates = standbys();
  return static_cast<int>(std::ranges::find(candidates, member, &Registration::member) - candidates.begin());
}

std::vector<Registration> RoleState::standbys() const {
  std::vector<Registration> registrations;
  std::ranges::copy_if(roster, std::back_inserter(registrations), [this](const Registration& registration) {
    return !lease || registration.member != lease->member;
  });
  return registrations;
}

}  // namespace layby
