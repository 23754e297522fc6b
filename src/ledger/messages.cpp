#include "ledger/messages.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <format>
#include <numeric>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "core/ids.hpp"
#include "core/json_arena.hpp"
#include "core/text.hpp"
#include "ledger/described_json.hpp"

namespace layby::ledger {
namespace {

namespace json = boost::json;
using described::read_field;
using described::write;

// In the order of the variant.
constexpr std::array<std::string_view, std::variant_size_v<MessageBody>> body_names{"entry", "resolution", "answer",
                                                                                    "summary", "action"};

std::string get_key_suffix(const ParkedView& view) { return parked_id(view.subscription, view.ref); }
std::string get_key_suffix(const Resolution& resolution) { return parked_id(resolution.subscription, resolution.ref); }
std::string get_key_suffix(const Answer& answer) { return std::format("{}/{}", answer.action, answer.shard); }
std::string get_key_suffix(const ShardSummary& summary) { return std::format("{}/{}", summary.ledger, summary.shard); }
std::string get_key_suffix(const Action& action) { return action.id; }

void validate_text(std::string_view description, std::string_view text, std::size_t max_bytes) {
  if (text.size() > max_bytes || !core::is_utf8(text)) {
    throw ConfigError(std::format("{} must be UTF-8 text of at most {} bytes", description, max_bytes));
  }
}

/// False for a kind that acts on one entry.
bool targets_subscription(Action::Kind kind) {
  using enum Action::Kind;
  switch (kind) {
    case retry:
    case skip:
    case skip_all:
    case mark_recoverable:
    case mark_unrecoverable:
    case set_retry_spec:
    case replace:
    case erase_held:
      return false;
    case pause:
    case resume:
    case accept_gap:
    case erase:
    case import:
    case seek:
    case stop_intake:
    case retire:
      break;
  }
  return true;
}

void validate_payload_fields(const Action& action) {
  using Kind = Action::Kind;
  const auto require = [](bool condition, const char* message) {
    if (!condition) throw ConfigError(message);
  };
  const bool carries_records = action.kind == Kind::import && action.shard;
  require(action.parcel.has_value() == (action.kind == Kind::replace || carries_records),
          "parcel is required for replace and for an import to one shard, and invalid for other actions");
  require(action.erasure.has_value() == (action.kind == Kind::erase),
          "erasure is required for erase, and invalid for other actions");
  require(!action.shard || carries_records, "shard is valid only for import");
  require((action.kind != Kind::replace && action.kind != Kind::erase_held) || action.ref->parking,
          "this entry belongs to an external ledger, so layby does not hold its records");
  if (action.parcel) {
    validate_text("a parcel's name", action.parcel->name, 128);
    validate_text("a parcel's digest", action.parcel->digest, 64);
  }
}

void validate_previewed(const Action& action) {
  if (action.previewed.has_value() != (action.kind == Action::Kind::seek || action.kind == Action::Kind::retire)) {
    throw ConfigError("previewed, from the preview, is required for seek and retire, and invalid for other actions");
  }
  if (!action.previewed) return;
  validate_text("the export's name", action.previewed->exported_to.value_or(""), max_note_bytes);
  for (const Move& move : action.previewed->moves) {
    if (move.partition < 0 || move.to.value_or(0) < 0) {
      throw ConfigError(
          std::format("partition={} and to={} must not be negative", move.partition, move.to.value_or(0)));
    }
  }
  // The ops log keeps it in one record with the answers of all shards.
  constexpr std::size_t max_json_bytes = 400'000;
  if (json::serialize(to_json(*action.previewed)).size() > max_json_bytes) {
    throw ConfigError("the seek moves too many partitions for one command: seek one topic at a time");
  }
}

}  // namespace

std::string encode(const OpsMessage& message) {
  core::JsonArena arena;
  json::object object(arena.get_storage());
  object["version"] = format_version;
  write(object["request_id"], message.request_id);
  write(object["by"], message.by);
  std::visit([&](const auto& body) { write(object[body_names[message.body.index()]], body); }, message.body);
  return json::serialize(object);
}

OpsMessage decode_message(std::string_view bytes) {
  boost::system::error_code error;
  core::JsonArena arena;
  const json::value in = json::parse(bytes, error, arena.get_storage());
  if (error) throw FormatError(std::format("a command is not JSON: {}", error.message()));
  std::int64_t version = 0;
  read_field(in, "version", version);
  check_version(version, "a command");

  OpsMessage message;
  read_field(in, "request_id", message.request_id);
  read_field(in, "by", message.by);
  const auto* name =
      std::ranges::find_if(body_names, [&](auto body_name) { return in.get_object().contains(body_name); });
  if (name == body_names.end()) throw FormatError("a command has no body of a known kind");
  boost::mp11::mp_with_index<body_names.size()>(
      name - body_names.begin(), [&](auto index) { read_field(in, *name, message.body.emplace<index>()); });
  return message;
}

Record to_record(const OpsMessage& message, std::string topic) {
  const std::string suffix = std::visit([](const auto& body) { return get_key_suffix(body); }, message.body);
  return {.topic = std::move(topic),
          .key = std::format("{}/{}", body_names[message.body.index()], suffix),
          .value = encode(message),
          .partition = 0};
}

OpsMessage make_system_message(MessageBody body, std::string_view salt) {
  OpsMessage message{.request_id = std::string{salt}, .by = std::string{system_operator}, .body = std::move(body)};
  message.request_id = core::to_hex(core::compute_sha256(encode(message)).substr(0, 16));
  return message;
}

template json::value to_json(const ParkedView&);
template json::value to_json(const Resolution&);
template json::value to_json(const Answer&);
template json::value to_json(const ShardSummary&);
template json::value to_json(const Action&);
template json::value to_json(const RetrySpec&);
template json::value to_json(const Previewed&);
template ParkedView from_json(const json::value&);
template Resolution from_json(const json::value&);
template Answer from_json(const json::value&);
template ShardSummary from_json(const json::value&);
template Action from_json(const json::value&);
template RetrySpec from_json(const json::value&);
template Previewed from_json(const json::value&);

std::vector<Partition> get_target_shards(const Action& action, int shards) {
  if (action.shard) return {*action.shard};
  // Shard 0 answers for an entry that no shard can have.
  if (action.ref) {
    const Partition shard = action.ref->parking.value_or(Parking{}).shard;
    return {shard >= 0 && shard < shards ? shard : 0};
  }
  std::vector<Partition> shard_ids(shards);
  std::iota(shard_ids.begin(), shard_ids.end(), 0);
  return shard_ids;
}

void validate(const RetrySpec& spec) {
  if (spec.max_retries < 0) throw ConfigError(std::format("max_retries={} must not be negative", spec.max_retries));
  if (spec.backoff <= Duration{}) throw ConfigError("the backoff must be at least 1ms");
  if (spec.max_backoff <= Duration{} || std::max(spec.backoff, spec.max_backoff) > std::chrono::days{3653}) {
    throw ConfigError("backoff and max_backoff must be between 1ms and ten years");
  }
}

void validate(const Action& action) {
  using Kind = Action::Kind;
  const auto is_id_char = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '-'); };
  if (action.id.empty() || action.id.size() > 64 || !std::ranges::all_of(action.id, is_id_char)) {
    throw ConfigError("an action's id must be 1 to 64 letters, digits and dashes");
  }
  core::check_name("service", action.subscription.service);
  core::check_name("subscription", action.subscription.name);
  if (action.by.empty()) throw ConfigError("an action must name its operator");
  validate_text("the operator's name", action.by, max_operator_bytes);
  validate_text("a note", action.note, max_note_bytes);

  const bool on_subscription = targets_subscription(action.kind);
  if (on_subscription == action.ref.has_value()) {
    throw ConfigError(on_subscription ? "this action targets a whole subscription, so it must not name an entry"
                                      : "this action must name an entry");
  }
  if (action.kind == Kind::set_retry_spec && !action.retry_spec)
    throw ConfigError("set_retry_spec requires retry_spec");
  if (action.retry_spec) validate(*action.retry_spec);
  validate_payload_fields(action);
  validate_previewed(action);
}

}  // namespace layby::ledger
