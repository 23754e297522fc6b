#include "election/codec.hpp"

#include <algorithm>
#include <cstdint>
#include <format>

#include "broker/wire.hpp"
#include "election/numbers.hpp"
#include "layby/error.hpp"

namespace layby::election {
namespace {

constexpr std::int16_t wire_version = 0;
constexpr std::int16_t registration_kind = 0;
constexpr std::int16_t lease_kind = 1;
constexpr std::string_view term_header = "layby-term";
constexpr std::string_view claim_header = "layby-claim";

using broker::wire::Reader;
using broker::wire::Writer;

template <class Write>
std::string encode_versioned(Write write) {
  std::string bytes;
  Writer out{bytes};
  out.write_integer(wire_version);
  write(out);
  return bytes;
}

/// Checks the version, and that `read` consumes all of `bytes`.
template <class Read>
auto decode_versioned(std::string_view bytes, Read read) {
  try {
    Reader in{bytes, "the record"};
    if (const auto actual = in.read_integer<std::int16_t>(); actual != wire_version) {
      throw FormatError(std::format("unsupported version={}, expected {}", actual, wire_version));
    }
    auto decoded = read(in);
    if (!in.empty()) throw FormatError("trailing bytes after the last field");
    return decoded;
  } catch (const Error& error) {
    // Names, tokens and the reader each throw a different subclass.
    throw FormatError(error.what());
  }
}

void write_name(Writer& out, std::string_view name) { out.write_sized<std::int16_t>(name); }
void write_time(Writer& out, Time time) { out.write_integer<std::int64_t>(time.time_since_epoch().count()); }

/// A negative length converts to one that exceeds any record, so the read throws.
std::string read_name(Reader& in) {
  return std::string{in.read_bytes(static_cast<std::uint64_t>(in.read_integer<std::int16_t>()))};
}
Time read_time(Reader& in) { return Time{Duration{in.read_integer<std::int64_t>()}}; }

std::optional<std::string_view> find_header(const Record& record, std::string_view name) {
  const auto header = std::ranges::find(record.headers, name, &Header::name);
  if (header == record.headers.end()) return std::nullopt;
  return header->value ? std::string_view{*header->value} : std::string_view{};
}

std::optional<Term> parse_term(const Record& record) {
  const auto text = find_header(record, term_header);
  if (!text) return std::nullopt;
  const auto value = text->empty() ? record.offset : parse_non_negative<Offset>(*text);
  return value ? std::optional{Term{*value}} : std::nullopt;
}

std::optional<Claim> parse_claim(const Record& record) {
  const auto pair = parse_number_pair<Offset, Duration::rep>(find_header(record, claim_header).value_or(""));
  return pair ? std::optional{Claim{pair->first, Duration{pair->second}}} : std::nullopt;
}

}  // namespace

std::string encode(const Key& key) {
  return encode_versioned([&](Writer& out) {
    out.write_integer(key.member ? registration_kind : lease_kind);
    write_name(out, key.role.str());
    write_name(out, key.member ? key.member->str() : "");
  });
}

std::string encode(const RegistrationValue& value) {
  return encode_versioned([&](Writer& out) {
    write_name(out, value.member.str());
    write_time(out, value.registered_at);
  });
}

std::string encode(const Lease& lease) {
  return encode_versioned([&](Writer& out) {
    write_name(out, lease.member.str());
    out.write_integer(lease.token.producer_id());
    out.write_integer(lease.token.producer_epoch());
    write_time(out, lease.granted_at);
    write_time(out, lease.deadline);
  });
}

Key decode_key(std::string_view bytes) {
  return decode_versioned(bytes, [](Reader& in) {
    const auto kind = in.read_integer<std::int16_t>();
    if (kind != registration_kind && kind != lease_kind) throw FormatError(std::format("unknown key kind={}", kind));
    Key key{Role{read_name(in)}};
    std::string member = read_name(in);
    if (kind == registration_kind) {
      key.member.emplace(std::move(member));
    } else if (!member.empty()) {
      throw FormatError("the member field of a lease key must be empty");
    }
    return key;
  });
}

RegistrationValue decode_registration(std::string_view bytes) {
  return decode_versioned(bytes, [](Reader& in) { return RegistrationValue{MemberId{read_name(in)}, read_time(in)}; });
}

Lease decode_lease(std::string_view bytes) {
  return decode_versioned(bytes, [](Reader& in) {
    MemberId member{read_name(in)};
    const auto producer_id = in.read_integer<std::int64_t>();
    const FencingToken token{producer_id, in.read_integer<std::int16_t>()};
    return Lease{std::move(member), token, read_time(in), read_time(in)};
  });
}

Record make_tombstone(const Key& key) { return {.topic = std::string{default_coordination_topic}, .key = encode(key)}; }

Record make_registration_record(const Role& role, const MemberId& member, Time now, std::optional<Claim> claim) {
  Record record = make_tombstone({role, member});
  record.value = encode(RegistrationValue{member, now});
  record.headers.push_back(
      {std::string{claim_header}, claim ? std::format("{}:{}", claim->read_position, claim->duration.count()) : ""});
  return record;
}

Record make_lease_record(const Role& role, const Lease& lease, std::optional<Term> term) {
  Record record = make_tombstone({role});
  record.value = encode(lease);
  record.headers.push_back({std::string{term_header}, term ? std::to_string(term->value) : ""});
  return record;
}

std::optional<DecodedRecord> decode_record(const Record& record) {
  std::optional<DecodedRecord> decoded;
  try {
    decoded = DecodedRecord{decode_key(record.key.value_or("")), record.offset, record.timestamp};
    if (is_tombstone(record.value)) return decoded;
    if (decoded->key.member) {
      decoded->value = DecodedRecord::Registered{decode_registration(*record.value).registered_at, parse_claim(record),
                                                 find_header(record, claim_header).has_value()};
    } else {
      decoded->value = DecodedRecord::Leased{decode_lease(*record.value), parse_term(record)};
    }
  } catch (const FormatError& error) {
    if (decoded) decoded->value = DecodedRecord::Undecodable{error.what()};
  }
  return decoded;
}

void fold_record(RoleState& state, const DecodedRecord& record) {
  if (const auto& member = record.key.member) {
    std::erase_if(state.roster, [&](const Registration& registration) { return registration.member == *member; });
    if (const auto* registered = std::get_if<DecodedRecord::Registered>(&record.value)) {
      state.roster.push_back({*member, registered->registered_at, record.offset});
    }
  } else if (const auto* leased = std::get_if<DecodedRecord::Leased>(&record.value)) {
    state.lease = leased->lease;
    state.term = leased->term;
  } else {
    state.lease.reset();
    state.term.reset();
  }
}

}  // namespace layby::election
