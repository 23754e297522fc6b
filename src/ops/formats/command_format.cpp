// The records of a context's command topic.
#include <algorithm>
#include <format>

#include "core/ids.hpp"
#include "core/text.hpp"
#include "ops/formats/formats.hpp"
#include "ops/formats/stored_json.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

constexpr std::string_view request_prefix = "request/";
constexpr std::string_view sync_key = "sync";
constexpr std::size_t max_name_bytes = 256;

void truncate_text(std::string& text, std::size_t max_bytes = ledger::max_reason_bytes) {
  if (text.size() > max_bytes) text = core::truncate_utf8(text, max_bytes);
}

void truncate_text(std::optional<Cause>& cause, std::size_t max_bytes = ledger::max_reason_bytes) {
  if (cause) truncate_text(cause->text, max_bytes);
}

void check_size(std::string_view field_name, std::string_view text, std::size_t max_bytes = max_name_bytes) {
  if (text.size() > max_bytes)
    throw FormatError(std::format("{} has {} bytes; the limit is {}", field_name, text.size(), max_bytes));
}

void sanitize(const AggregateRef& ref) {
  check_size("topic", ref.topic);
  check_size("key", ref.key.value_or(""), max_key_bytes);
  if (ref.parking) check_size("ledger", ref.parking->ledger);
}

void sanitize(ParkedView& view) {
  sanitize(view.ref);
  if (view.head > view.tail) throw FormatError(std::format("head={} exceeds tail={}", view.head, view.tail));
  truncate_text(view.first_reason);
  truncate_text(view.reason);
  truncate_text(view.first_cause);
  truncate_text(view.cause);
}

void sanitize(Resolution& resolution) {
  sanitize(resolution.ref);
  truncate_text(resolution.reason);
  truncate_text(resolution.cause);
}

void sanitize(Answer& answer) {
  if (answer.ref) sanitize(*answer.ref);
  check_size("action", answer.action);
  // One log record holds the answers of all of a subscription's shards.
  truncate_text(answer.detail, answer.ref ? ledger::max_reason_bytes : max_name_bytes);
  truncate_text(answer.cause, answer.ref ? ledger::max_reason_bytes : max_name_bytes);
}

void sanitize(ShardSummary& summary) {
  check_size("ledger", summary.ledger);
  truncate_text(summary.owner, max_name_bytes);
  if (summary.outage) truncate_text(*summary.outage);
  if (summary.outage_detail) truncate_text(*summary.outage_detail);
  if (summary.problem) truncate_text(*summary.problem);
  if (summary.throttling) truncate_text(*summary.throttling);
  summary.interval = std::clamp<Duration>(summary.interval, 100ms, 24h);
}

void sanitize(const Action& action) {
  ledger::validate(action);
  if (action.ref) sanitize(*action.ref);
  if (!action.erasure) return;
  check_size("key", action.erasure->key.value_or(""), max_key_bytes);
  check_size("entry", action.erasure->entry.value_or(""));
  if (action.erasure->key && action.erasure->entry) throw FormatError("an erasure has both a key and an entry");
}

OpsMessage decode_ops_message(std::string_view bytes) {
  OpsMessage message = ledger::decode_message(bytes);
  std::visit(
      [](auto& body) {
        core::check_name("service", body.subscription.service);
        core::check_name("subscription", body.subscription.name);
        sanitize(body);
      },
      message.body);
  return message;
}

Request decode_request(std::string_view bytes) {
  const json::value document = parse_versioned(bytes);
  Request request{ledger::from_json<Action>(document.at("action")), document.at("stay").to_number<std::uint64_t>()};
  sanitize(request.action);
  return request;
}

JobCommand decode_job_command(std::string_view bytes) {
  auto command = ledger::from_json<JobCommand>(parse_versioned(bytes).at("order"));
  check(command);
  return command;
}

}  // namespace

Record to_record(const Request& request, const Topics& topics) {
  return make_json_record(
      topics.commands, std::string{request_prefix} + request.action.id,
      {{"version", format_version}, {"action", ledger::to_json(request.action)}, {"stay", request.generation}});
}

Record to_record(const JobCommand& command, const Topics& topics) {
  return make_json_record(
      topics.commands,
      std::format("{}{}/{}", job_command_prefix, command.job, boost::describe::enum_to_string(command.verb, "")),
      {{"version", format_version}, {"order", ledger::to_json(command)}});
}

Record to_record(Sync /*sync*/, const Topics& topics) {
  return make_json_record(topics.commands, std::string{sync_key}, {{"version", format_version}});
}

Command decode_command(const RecordView& record) try {
  const std::string_view key = record.key.value_or("");
  if (key == sync_key) return Sync{};
  if (key.starts_with(request_prefix)) return decode_request(record.value.value_or(""));
  if (key.starts_with(job_command_prefix)) return decode_job_command(record.value.value_or(""));
  return decode_ops_message(record.value.value_or(""));
} catch (const boost::system::system_error& error) {
  throw FormatError(error.code().message());
} catch (const Error& error) {
  throw FormatError(error.what());
}

}  // namespace layby::ops
