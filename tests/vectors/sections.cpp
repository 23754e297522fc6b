#include "vectors/sections.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "broker/partitioner.hpp"
#include "core/text.hpp"
#include "election/codec.hpp"
#include "layby/error.hpp"
#include "layby/succession.hpp"

namespace layby::vectors {
namespace {

using namespace election;
using Json = boost::json::value;

std::string to_string(const Json& json) { return std::string{json.as_string()}; }
Duration to_duration(const Json& json) { return Duration{json.as_int64()}; }
Time to_time(const Json& json) { return Time{to_duration(json)}; }
int to_int(const Json& json) { return json.to_number<int>(); }
std::string decode_hex(const Json& json) { return core::from_hex(to_string(json)).value(); }
Json to_json_millis(Time time) { return time.time_since_epoch().count(); }

template <class Exception, class Function>
bool throws(Function function) {
  try {
    function();
    return false;
  } catch (const Exception&) {
    return true;
  }
}

[[noreturn]] void throw_unknown(const Json& name) {
  throw std::invalid_argument("'" + to_string(name) + "' is unknown");
}

FencingToken make_token(const Json& id, const Json& epoch) { return {id.as_int64(), epoch.to_number<std::int16_t>()}; }

FencingToken parse_token(const Json& pair) {
  return pair.at(0) == -1 && pair.at(1) == -1 ? FencingToken{} : make_token(pair.at(0), pair.at(1));
}

Key parse_key(const Json& fields) {
  const Role role{to_string(fields.at("role"))};
  if (fields.at("kind") == "lease") return {role};
  if (fields.at("kind") == "registration") return {role, MemberId{to_string(fields.at("member"))}};
  throw_unknown(fields.at("kind"));
}

RegistrationValue parse_registration(const Json& fields) {
  return {MemberId{to_string(fields.at("member"))}, to_time(fields.at("registered_at"))};
}

Lease parse_lease(const Json& fields) {
  return {MemberId{to_string(fields.at("member"))}, make_token(fields.at("producer_id"), fields.at("producer_epoch")),
          to_time(fields.at("granted_at")), to_time(fields.at("deadline"))};
}

LeaseConfig parse_config(const Json& fields) {
  return {to_duration(fields.at("duration_ms")), to_duration(fields.at("renew_interval_ms")),
          to_duration(fields.at("challenge_stagger_ms"))};
}

RoleState fold_records(const Json& test) {
  std::vector<Record> records;
  for (const Json& element : test.at("records").as_array()) {
    const Key record_key = parse_key(element.at("key"));
    Record& record = records.emplace_back(Record{.key = encode(record_key), .offset = element.at("offset").as_int64()});
    const Json& value = element.at("value");
    if (!value.is_null())
      record.value = record_key.member ? encode(parse_registration(value)) : encode(parse_lease(value));
  }
  return RoleState::fold(Role{to_string(test.at("role"))}, records);
}

bool check_golden(const Json& test) {
  const std::string encoded = decode_hex(test.at("hex"));
  const auto round_trips = [&](const auto& value, auto decode) {
    return encode(value) == encoded && decode(encoded) == value;
  };
  const Json& type = test.at("type");
  if (type == "key") return round_trips(parse_key(test.at("fields")), decode_key);
  if (type == "registration_value") return round_trips(parse_registration(test.at("fields")), decode_registration);
  if (type == "lease_value") return round_trips(parse_lease(test.at("fields")), decode_lease);
  throw_unknown(type);
}

bool check_malformed(const Json& test) {
  const std::string encoded = decode_hex(test.at("hex"));
  const Json& type = test.at("type");
  if (type == "key") return throws<FormatError>([&] { decode_key(encoded); });
  if (type == "registration_value") return throws<FormatError>([&] { decode_registration(encoded); });
  if (type == "lease_value") return throws<FormatError>([&] { decode_lease(encoded); });
  throw_unknown(type);
}

bool check_tombstones(const Json& test) {
  const Json& hex = test.at("value_hex");
  return is_tombstone(hex.is_null() ? std::nullopt : std::optional{decode_hex(hex)}) == test.at("tombstone").as_bool();
}

bool check_names(const Json& test) {
  std::string name;
  for (int i = 0; i < to_int(test.at("repeat")); ++i) name += to_string(test.at("text"));
  const bool valid = test.at("valid").as_bool();
  return throws<ConfigError>([&] { return Role{name}; }) != valid &&
         throws<ConfigError>([&] { return MemberId{name}; }) != valid;
}

/// The partitioner drops the hash's sign bit and shows only a remainder. These two counts fix the other 31 bits.
bool check_murmur2(const Json& test) {
  constexpr int max_int = std::numeric_limits<int>::max();
  const int hash = to_int(test.at("hash_i32")) & max_int;
  const std::string input = to_string(test.at("text"));
  return broker::get_key_partition(input, max_int) == hash % max_int && broker::get_key_partition(input, 2) == hash % 2;
}

bool check_partitions(const Json& test) {
  return broker::get_key_partition(to_string(test.at("role")), to_int(test.at("partitions"))) ==
         to_int(test.at("partition"));
}

bool check_invalid_partition_count(const Json& count) {
  return throws<ConfigError>([&] { broker::get_key_partition("role", to_int(count)); });
}

bool check_token_order(const Json& test) {
  return (parse_token(test.at("left")) <=> parse_token(test.at("right"))) == (to_int(test.at("compare")) <=> 0);
}

bool check_invalid_token(const Json& pair) {
  return throws<ConfigError>([&] { make_token(pair.at(0), pair.at(1)); });
}

bool check_valid_token_text(const Json& test) {
  const FencingToken expected = parse_token(test.at("token"));
  return FencingToken::parse(to_string(test.at("text"))) == expected && FencingToken::parse(expected.str()) == expected;
}

bool check_invalid_token_text(const Json& test) {
  return throws<ConfigError>([&] { FencingToken::parse(to_string(test)); });
}

bool check_configs(const Json& test) {
  if (!test.at("valid").as_bool()) return throws<ConfigError>([&] { parse_config(test.at("config")); });
  return parse_config(test.at("config")).renews_with_margin() == test.at("renews_with_margin").as_bool();
}

bool check_challenge_delay(const Json& test) {
  const LeaseConfig timings{Duration{2}, Duration{1}, to_duration(test.at("challenge_stagger_ms"))};
  return timings.challenge_delay(to_int(test.at("rank"))) == to_duration(test.at("delay_ms"));
}

bool check_grants(const Json& test) {
  const LeaseConfig timings{to_duration(test.at("duration_ms")), Duration{1}, Duration{1}};
  const Lease granted = timings.grant(MemberId{"member"}, {1, 0}, to_time(test.at("now")));
  return granted.granted_at == to_time(test.at("now")) && granted.deadline == to_time(test.at("deadline"));
}

bool check_lease_timing(const Json& test) {
  const Lease held{MemberId{"member"}, {1, 0}, to_time(test.at("granted_at")), to_time(test.at("deadline"))};
  const LeaseTiming timing{held, parse_config(test.at("config"))};
  const Json& query = test.at("query");
  const Json& argument = test.at("argument");
  const Json& expected = test.at("expect");
  if (query == "live_at") return expected == timing.live_at(to_time(argument));
  if (query == "remaining_ms_at") return expected == timing.remaining_at(to_time(argument)).count();
  if (query == "renew_at") return expected == to_json_millis(timing.renew_at());
  if (query == "renew_due_at") return expected == timing.renew_due_at(to_time(argument));
  if (query == "challenge_at_rank") return expected == to_json_millis(timing.challenge_at(to_int(argument)));
  throw_unknown(query);
}

bool check_fold(const Json& test) {
  const Json& expect = test.at("expect");
  RoleState expected;
  for (const Json& element : expect.at("roster").as_array()) {
    const auto [member, registered_at] = parse_registration(element);
    expected.roster.push_back({member, registered_at, element.at("offset").as_int64()});
  }
  if (!expect.at("lease").is_null()) expected.lease = parse_lease(expect.at("lease"));

  const RoleState state = fold_records(test);
  return state == expected && std::ranges::all_of(expect.at("ranks").as_object(), [&](const auto& element) {
           const auto rank = state.rank(MemberId{element.key()});
           return element.value() == (rank ? Json(*rank) : Json());
         });
}

bool check_succession(const Json& test) {
  using enum Decision::Action;
  const std::map<std::string, Decision::Action> actions{
      {"NOT_REGISTERED", not_registered}, {"HOLD", hold}, {"CHALLENGE", challenge}, {"WAIT", wait}};
  const Json& until = test.at("wait_until");
  const Decision expected{actions.at(to_string(test.at("action"))), until.is_null() ? Time{} : to_time(until)};
  return Succession::evaluate(fold_records(test), MemberId{to_string(test.at("member"))},
                              parse_config(test.at("config")), to_time(test.at("now"))) == expected;
}

}  // namespace

const std::map<std::string_view, Check>& get_checks() {
  static const std::map<std::string_view, Check> all{
      {"topic", [](const Json& name) { return to_string(name) == default_coordination_topic; }},
      {"golden", check_golden},
      {"malformed", check_malformed},
      {"tombstones", check_tombstones},
      {"names", check_names},
      {"murmur2", check_murmur2},
      {"partitions", check_partitions},
      {"invalid_partition_counts", check_invalid_partition_count},
      {"token_order", check_token_order},
      {"invalid_tokens", check_invalid_token},
      {"token_text.valid", check_valid_token_text},
      {"token_text.invalid", check_invalid_token_text},
      {"default_config", [](const Json& fields) { return parse_config(fields) == LeaseConfig{}; }},
      {"configs", check_configs},
      {"challenge_delay", check_challenge_delay},
      {"grants", check_grants},
      {"lease_timing", check_lease_timing},
      {"fold", check_fold},
      {"succession", check_succession},
  };
  return all;
}

}  // namespace layby::vectors
