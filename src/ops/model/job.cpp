#include "ops/model/job.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "core/ids.hpp"
#include "core/join.hpp"
#include "core/text.hpp"
#include "ledger/messages.hpp"
#include "ops/model/model.hpp"
#include "ops/query.hpp"

namespace layby::ops {
namespace {

using Kind = Action::Kind;

constexpr std::size_t max_id_bytes = 40;
constexpr std::size_t max_version_bytes = 90;
constexpr std::size_t max_id_count = 10'000;
constexpr std::size_t max_filter_bytes = 100'000;
constexpr std::array bulk_kinds{
    Kind::retry, Kind::skip, Kind::skip_all, Kind::mark_recoverable, Kind::mark_unrecoverable, Kind::set_retry_spec};

void check_set(const JobCommand& command) {
  if (command.filter.has_value() != command.ids.empty()) throw ConfigError("a job needs either a filter or some ids");
  if (command.ids.size() > max_id_count) {
    throw ConfigError(std::format("a job takes at most {} ids: for more, use a filter", max_id_count));
  }
  for (const std::string& id : command.ids) {
    const EntryVersion version = EntryVersion::parse(id);
    if (id.size() > max_version_bytes)
      throw ConfigError(std::format("an entry id has {} bytes; the limit is {}", id.size(), max_version_bytes));
    if (command.kind == Kind::skip_all && !version.tail) {
      throw ConfigError("skip_all must say which records were seen: write the entry as ID@HEAD:TAIL");
    }
  }
  if (!command.filter) return;
  if (command.filter->size() > max_filter_bytes)
    throw ConfigError(
        std::format("the filter is too long: {} bytes; the limit is {}", command.filter->size(), max_filter_bytes));
  if (parse_filter(*command.filter).resolved) throw ConfigError("resolved entries cannot be acted on");
}

}  // namespace

std::string make_job_action_id(std::string_view job, std::uint64_t index) {
  return std::format("{}{}-{}", job_action_prefix, job, index);
}

void check(const JobCommand& command) {
  const auto is_allowed = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '-'); };
  if (command.job.empty() || command.job.size() > max_id_bytes || !std::ranges::all_of(command.job, is_allowed)) {
    throw ConfigError(std::format("a job's id must be 1 to {} letters, digits and dashes", max_id_bytes));
  }
  if (command.rate == 0U) throw ConfigError("the rate must be at least 1");
  if (!std::ranges::contains(bulk_kinds, command.kind)) {
    throw ConfigError("a job can retry, skip or mark entries, or set their retry spec");
  }
  // Validates the fields that each of the job's actions will have.
  ledger::validate(Action{.id = command.job,
                          .kind = command.kind,
                          .subscription = {"any"},
                          .ref = AggregateRef{},
                          .retry_spec = command.retry_spec,
                          .by = command.by,
                          .note = command.note});
  if (command.verb == JobCommand::Verb::prepare) check_set(command);
}

Job make_job(const JobCommand& command, Time now) {
  return {.id = command.job,
          .kind = command.kind,
          .retry_spec = command.retry_spec,
          .filter = command.filter,
          .ids_digest = command.filter ? "" : core::to_hex(core::compute_sha256(core::join(command.ids, " "))),
          .by = command.by,
          .created_at = now};
}

}  // namespace layby::ops
