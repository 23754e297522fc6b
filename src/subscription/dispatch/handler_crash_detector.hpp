#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "layby/delivery.hpp"
#include "ledger/formats.hpp"

namespace layby::subscription {

/// Finds the record that keeps crashing a handler in another process, among the records that were in flight with it.
///
/// Each record whose call was `interrupted` is a suspect, and calls start one at a time until all have been called
/// again. A handler may also crash for other reasons, so a suspect that was alone in flight is the first call after the
/// restart. Only a crash in that call is a confirmed one. Not thread-safe: the CallLimiter's lock guards it.
class HandlerCrashDetector {
 public:
  struct EndedCall {
    const Delivery& delivery;
    Partition shard = 0;
    /// Its next call may be an hour away, so no other call waits for it.
    bool parked = false;
    /// No other call was open when it began, and none began after it.
    bool alone = false;
  };

  explicit HandlerCrashDetector(const Clock& clock) : clock_(clock) {}

  [[nodiscard]] bool has_suspects() const { return !suspects_.empty(); }
  /// Whether calls must start one at a time.
  [[nodiscard]] bool is_isolating() const { return awaited_count_ > 0; }

  /// The shard of the suspect that must be the next call, if there is one.
  [[nodiscard]] std::optional<Partition> find_exclusive_shard() const {
    return exclusive_shard_ && clock_.now() < deadline_ ? exclusive_shard_ : std::nullopt;
  }
  /// When the result of `find_exclusive_shard` expires.
  [[nodiscard]] Time get_next_tick() const { return find_exclusive_shard() ? deadline_ : Time::max(); }

  /// No further call starts while a suspect's is open, until `end_isolation`.
  void record_call_start(const Delivery& delivery) {
    if (has_suspects()) isolate_call(delivery);
  }
  /// How many times longer than an ordinary call the latest call may run alone. It grows with its record's crashes.
  [[nodiscard]] int get_isolation_factor() const { return isolation_factor_; }
  /// The latest call hangs, so other calls must not wait for it any longer.
  void end_isolation();

  /// Changes `verdict` to `reject` if the record has crashed the handler too often. Returns whether the record is to be
  /// its shard's next call.
  bool record_call_end(const EndedCall& call, Verdict& verdict) {
    if (verdict.interrupted) return record_crash(call, verdict);
    return has_suspects() && record_verdict(call, verdict.kind);
  }

  /// Awaits the shard's suspects that are unfinished in `checkpoint`.
  void add_shard(Partition shard, const ledger::Checkpoint& checkpoint);
  /// Stops awaiting the shard's suspects.
  void release_suspects(Partition shard);

 private:
  /// Offset, partition and topic.
  using RecordId = std::tuple<Offset, Partition, std::string>;

  struct Suspect {
    Partition shard = 0;
    /// Calls start one at a time until this record has been called again.
    bool awaited = false;
    /// `success_count_` at the latest confirmed crash. The next one counts only after another success.
    std::optional<std::uint64_t> success_count_at_confirmation{};
    int confirmed_crash_count = 0;
    int crash_count = 0;
    /// Crashes with no other record's call between them.
    int consecutive_crash_count = 0;
  };
  using SuspectMap = std::map<RecordId, Suspect, std::less<>>;

  SuspectMap::iterator find_suspect(const Delivery& delivery);
  void isolate_call(const Delivery& delivery);
  bool record_crash(const EndedCall& call, Verdict& verdict);
  bool record_verdict(const EndedCall& call, Verdict::Kind kind);
  void set_awaited(Suspect& suspect, bool awaited);
  void erase_suspect(SuspectMap::iterator suspect);

  const Clock& clock_;
  SuspectMap suspects_;
  int awaited_count_ = 0;
  /// The record of the latest call, if it is a suspect.
  std::optional<RecordId> isolated_record_;
  int isolation_factor_ = 1;
  /// When to stop awaiting suspects that are not called, such as those of a paused shard.
  Time deadline_{};
  std::uint64_t success_count_ = 0;
  /// The record of the latest call that reached the handler, if the handler crashed in it.
  std::optional<RecordId> last_crashed_record_;
  /// The shard of that record, if it must be the next call.
  std::optional<Partition> exclusive_shard_;
};

}  // namespace layby::subscription
