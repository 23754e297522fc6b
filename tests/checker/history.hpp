#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "layby/ledger.hpp"
#include "layby/verdict.hpp"
#include "ledger/held.hpp"

/// What can be seen of one subscription from outside its processes.
namespace layby::checker {

/// Unix time by the harness's one clock, which also dates the source records. No node's clock is trusted.
using Instant = std::chrono::sys_time<std::chrono::nanoseconds>;

/// Where a source record is.
struct SourcePosition {
  /// An index into `History::topics`.
  int topic = 0;
  Partition partition = 0;
  Offset offset = 0;

  auto operator<=>(const SourcePosition&) const = default;
};

/// One delivery, as the handler saw it.
struct Call {
  SourcePosition position{};
  /// Differs for each start of a process. 0 if the handler cannot tell.
  int node = 0;
  Term term{};
  Instant began{};
  /// None if the handler died, or never answered.
  std::optional<Instant> ended{};
  Verdict::Kind verdict = Verdict::Kind::retry;
  /// The owner may have abandoned this call, which then could begin late, overlap the next or be repeated. That
  /// happens only to a handler in another process.
  bool abandoned = false;
  /// The `compute_digest` of the delivered record, if the handler recorded it.
  std::optional<std::uint64_t> digest{};
  /// The verdict's wait. If it is positive, `reason` is the verdict's reason, which no other call may have.
  Duration wait{};
  std::string reason{};
  /// The verdict is `ok`, with an output that the broker refuses.
  bool output_refused = false;

  [[nodiscard]] bool returned_ok() const { return ended && verdict == Verdict::Kind::ok; }
  [[nodiscard]] bool succeeded() const { return returned_ok() && !output_refused; }
};

/// An operator's action, however often it was sent.
struct SentAction {
  std::string id{};
  Action::Kind kind = Action::Kind::retry;
  /// The entry's 20 digits and its range, as the operator saw them. Empty for an action on the subscription.
  std::string entry{};
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  Instant first_sent{};
  /// What the operator was told in the end, and when.
  std::optional<Answer::Result> result{};
  Instant answered{};
};

/// A time with no fault, outage or pause, in which a key that never fails waits at most `max_wait` for a call. Other
/// keys may fail, be throttled or hang.
struct FaultFreePeriod {
  Instant from{};
  Instant to{};
  Duration max_wait{};
};

/// A period in which every call of one shard failed, given as offsets of the shard's ledger partition.
struct HandlerOutage {
  Partition shard = 0;
  Offset begin = 0;
  /// Before this offset the shard may have seen too few failures to detect the outage.
  Offset detected = 0;
  Offset end = 0;
  int max_parked_keys = 0;
};

/// A source topic gained partitions, and its producer used the new count for every later record.
struct TopicGrowth {
  /// An index into `History::topics`.
  int topic = 0;
  /// The end offsets of the previous partitions at that moment.
  std::vector<Offset> end_offsets{};
};

struct SourceRecord {
  SourcePosition position{};
  std::optional<std::string> key{};
  std::uint64_t digest = 0;
  Time produced{};
};

struct LedgerWrite {
  Offset offset = 0;
  std::string key{};
  std::optional<std::string> value{};
};

struct HeldCopy {
  SourcePosition position{};
  std::uint64_t digest = 0;
  bool deleted = false;
};

struct ArchivedCopy {
  SourcePosition position{};
  std::uint64_t digest = 0;
  std::string entry{};
  /// In the held topic. Each replacement moves the numbers that operators see one further from these.
  std::uint64_t index = 0;
  std::string action{};
  std::string by{};
  /// Otherwise it was replaced, and is still to be delivered.
  bool skipped = true;
};

/// What a successful call emitted: see `make_output`.
struct EmittedRecord {
  SourcePosition position{};
  Term term{};
};

/// The committed records of the broker. Compaction may have removed any that a later one supersedes.
struct StoredData {
  std::vector<SourceRecord> sources{};
  /// These two are by shard.
  std::map<Partition, std::vector<LedgerWrite>> ledger{};
  std::map<Partition, std::map<ledger::HeldRecordId, HeldCopy>> held{};
  std::vector<ArchivedCopy> archive{};
  std::vector<EmittedRecord> emitted{};
  /// How far each partition has been read.
  std::map<broker::TopicPartition, Offset> read_offsets{};
};

struct OpsEntry {
  /// A status while it is open, or else an outcome in upper case.
  std::string state{};
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  int retries = 0;
  std::string reason{};

  bool operator==(const OpsEntry&) const = default;
};

/// The state that one ops replica reports once the system is quiescent.
struct OpsReport {
  std::string replica{};
  /// Whether the service's nodes were running, or had long been gone.
  bool nodes_running = true;
  /// The subscription's, such as "running".
  std::string state{};
  std::map<std::string, OpsEntry> entries{};
};

struct History {
  SubscriptionId subscription{};
  std::vector<std::string> topics{};
  /// If set, every successful call emits `emitted_for` to this topic.
  std::optional<std::string> output{};
  /// False if the nodes' wall clocks may differ. A stored due time is then exact only for the node that wrote it.
  bool clocks_synchronized = true;

  /// In any order.
  std::vector<Call> calls{};
  std::vector<SentAction> actions{};
  std::vector<FaultFreePeriod> fault_free_periods{};
  std::vector<HandlerOutage> outages{};
  std::vector<TopicGrowth> growths{};
  StoredData stored{};
  std::vector<OpsReport> ops{};
};

}  // namespace layby::checker
