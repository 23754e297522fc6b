#include "subscription/dispatch/handler_crash_detector.hpp"

#include <algorithm>
#include <utility>

namespace layby::subscription {
namespace {

// Longer than the interval between a shard's probes.
constexpr Duration suspect_timeout = std::chrono::seconds{20};
constexpr int max_confirmed_crash_count = 2;
// A parked record cannot be made the next call, so each crash in which it is alone in flight is a confirmed one.
constexpr int max_parked_crash_count = 5;
constexpr int max_consecutive_crash_count = 10;
constexpr std::size_t max_suspect_count = 20'000;

}  // namespace

HandlerCrashDetector::SuspectMap::iterator HandlerCrashDetector::find_suspect(const Delivery& delivery) {
  return suspects_.find(std::tuple{delivery.offset(), delivery.partition(), std::string_view{delivery.topic()}});
}

void HandlerCrashDetector::isolate_call(const Delivery& delivery) {
  isolated_record_.reset();
  isolation_factor_ = 1;
  const auto iterator = find_suspect(delivery);
  if (iterator == suspects_.end()) return;
  set_awaited(iterator->second, true);
  isolated_record_ = iterator->first;
  isolation_factor_ = 1 << (2 * std::min(iterator->second.crash_count - 1, 5));
}

void HandlerCrashDetector::end_isolation() {
  const auto record_id = std::exchange(isolated_record_, std::nullopt);
  const auto iterator = record_id ? suspects_.find(*record_id) : suspects_.end();
  if (iterator != suspects_.end()) set_awaited(iterator->second, false);
}

bool HandlerCrashDetector::record_crash(const EndedCall& call, Verdict& verdict) {
  if (suspects_.size() >= max_suspect_count) {
    std::erase_if(suspects_, [](const auto& item) { return !item.second.awaited; });
  }
  const RecordId record_id{call.delivery.offset(), call.delivery.partition(), call.delivery.topic()};
  const auto iterator = suspects_.try_emplace(record_id, Suspect{.shard = call.shard}).first;
  Suspect& suspect = iterator->second;
  ++suspect.crash_count;
  if (isolated_record_ == record_id) isolated_record_.reset();
  const bool is_repeated_crash = call.alone && last_crashed_record_ == record_id;
  if (suspect.success_count_at_confirmation != success_count_ && (call.parked ? call.alone : is_repeated_crash)) {
    ++suspect.confirmed_crash_count;
    suspect.success_count_at_confirmation = success_count_;
  }
  suspect.consecutive_crash_count = is_repeated_crash ? suspect.consecutive_crash_count + 1 : 1;
  last_crashed_record_ = record_id;
  exclusive_shard_.reset();
  set_awaited(suspect, !call.parked);

  if (suspect.confirmed_crash_count >= (call.parked ? max_parked_crash_count : max_confirmed_crash_count) ||
      suspect.consecutive_crash_count >= max_consecutive_crash_count) {
    erase_suspect(iterator);
    verdict = reject("the handler died each time that it was given this record: " + verdict.reason);
  } else if (call.alone && !call.parked && suspect.success_count_at_confirmation != success_count_) {
    exclusive_shard_ = call.shard;
  }
  return exclusive_shard_.has_value();
}

bool HandlerCrashDetector::record_verdict(const EndedCall& call, Verdict::Kind kind) {
  const auto iterator = find_suspect(call.delivery);
  if (kind == Verdict::Kind::unreachable) {
    deadline_ = clock_.now() + suspect_timeout;
    if (iterator == suspects_.end()) return false;
    set_awaited(iterator->second, !call.parked);
    return exclusive_shard_ && last_crashed_record_ == iterator->first;
  }
  if (kind == Verdict::Kind::ok) ++success_count_;
  last_crashed_record_.reset();
  exclusive_shard_.reset();
  if (iterator != suspects_.end()) {
    erase_suspect(iterator);
    deadline_ = clock_.now() + suspect_timeout;
  } else if (awaited_count_ > 0 && clock_.now() >= deadline_) {
    for (auto& [record_id, suspect] : suspects_) set_awaited(suspect, false);
  }
  return false;
}

void HandlerCrashDetector::release_suspects(Partition shard) {
  if (exclusive_shard_ == shard) exclusive_shard_.reset();
  for (auto& [record_id, suspect] : suspects_) {
    if (suspect.shard == shard) set_awaited(suspect, false);
  }
}

// A record that crashes every node's handler returns with its shard. Another node has finished the other suspects.
void HandlerCrashDetector::add_shard(Partition shard, const ledger::Checkpoint& checkpoint) {
  for (auto& [record_id, suspect] : suspects_) {
    const auto is_unfinished = [&](const ledger::Position& position) {
      const auto& [offset, partition, topic] = record_id;
      return position.topic == topic && position.partition == partition && position.get_resume_offset() <= offset;
    };
    if (suspect.shard == shard) set_awaited(suspect, std::ranges::any_of(checkpoint.positions, is_unfinished));
  }
}

void HandlerCrashDetector::set_awaited(Suspect& suspect, bool awaited) {
  if (awaited != suspect.awaited) awaited_count_ += awaited ? 1 : -1;
  suspect.awaited = awaited;
  if (awaited) deadline_ = clock_.now() + suspect_timeout;
}

void HandlerCrashDetector::erase_suspect(SuspectMap::iterator suspect) {
  set_awaited(suspect->second, false);
  suspects_.erase(suspect);
}

}  // namespace layby::subscription
