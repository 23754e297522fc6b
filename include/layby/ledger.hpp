#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "layby/clock.hpp"
#include "layby/record.hpp"

namespace layby {

struct SubscriptionId {
  std::string service{};
  std::string name = "default";

  /// "service/name"
  [[nodiscard]] std::string text() const { return service + "/" + name; }
  auto operator<=>(const SubscriptionId&) const = default;
};

/// Identifies one entry of layby's own ledger, from the aggregate's first failure to its resolution.
struct Parking {
  /// The UUID in the subscription's manifest.
  std::string ledger{};
  Partition shard = 0;
  std::uint64_t number = 0;

  auto operator<=>(const Parking&) const = default;
};

/// Identifies an aggregate: the records that are delivered in order.
struct AggregateRef {
  std::string topic{};
  /// In layby's own ledger, a key over 1,024 bytes is stored as its first 1,024 followed by its SHA-256.
  std::optional<std::string> key{};
  /// None in an external ledger.
  std::optional<Parking> parking{};

  auto operator<=>(const AggregateRef&) const = default;
};

/// The id under which ops knows an entry: 20 hexadecimal digits.
std::string parked_id(const SubscriptionId& subscription, const AggregateRef& ref);

/// Identifies one commit of a shard. Stamps order a shard's messages, independently of clocks.
struct Stamp {
  Term term{};
  std::int64_t sequence = 0;

  auto operator<=>(const Stamp&) const = default;
};

enum class Status {
  scheduled,      ///< It will be retried at `next_retry_at`.
  exhausted,      ///< It has no retries left.
  unrecoverable,  ///< It was rejected, or marked so.
  draining,       ///< It was unblocked, and its held records are being delivered or archived.
};

/// What last unblocked a key.
enum class Outcome {
  resolved,    ///< An automatic retry.
  retried,     ///< An operator's retry.
  skipped,     ///< An operator's skip.
  not_parked,  ///< The owner received an action and has no such entry.
  unknown,     ///< The entry is gone, and its resolution never reached ops.
  erased,      ///< An operator erased its records, or its key.
  exported,    ///< An operator exported its records, and retired the subscription.
};

struct RetrySpec {
  int max_retries = 20;
  /// The wait before the first retry. Each further wait doubles, with jitter.
  Duration backoff = std::chrono::seconds{5};
  Duration max_backoff = std::chrono::hours{1};

  bool operator==(const RetrySpec&) const = default;
};

/// The part of a failure's reason that holds no payload, and that viewers, logs and alerts may show: a status, an exit
/// code or an exception's type, with the text that the handler supplied. The rest of the reason is the detail.
struct Cause {
  std::string text{};
  /// True if the handler chose the text. Entries are then grouped by it alone.
  bool named = false;

  bool operator==(const Cause&) const = default;
};

/// An entry: the current state of a parked aggregate.
struct ParkedView {
  SubscriptionId subscription{};
  AggregateRef ref{};
  Status status = Status::scheduled;
  std::string first_reason{};
  std::string reason{};
  Time failed_at{};
  Time last_failed_at{};
  std::optional<Time> next_retry_at{};
  int retries = 0;
  /// Set if an operator replaced the subscription's.
  std::optional<RetrySpec> retry_spec{};
  /// The held records have the indexes from `head` up to, not including, `tail`.
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  /// The source position of the record that failed last.
  Partition partition = 0;
  Offset offset = -1;
  /// The commit that last changed the entry, other than by accepting a retry. None in an external ledger.
  std::optional<Stamp> stamp{};
  /// The number of replacements. Each incremented `head` and `tail`, because the first record changed.
  std::uint64_t replaced = 0;
  /// The causes with which `first_reason` and `reason` start. None if the publisher does not separate them.
  std::optional<Cause> first_cause{};
  std::optional<Cause> cause{};

  [[nodiscard]] std::uint64_t held() const { return tail - head; }
  bool operator==(const ParkedView&) const = default;
};

/// Reports that an aggregate is no longer parked.
struct Resolution {
  SubscriptionId subscription{};
  AggregateRef ref{};
  Outcome outcome = Outcome::resolved;
  std::optional<Time> failed_at{};
  Time resolved_at{};
  /// The entry's latest reason and retries, in case ops never received the entry.
  std::string reason{};
  int retries = 0;
  std::optional<Stamp> stamp{};
  /// The cause with which `reason` starts.
  std::optional<Cause> cause{};

  bool operator==(const Resolution&) const = default;
};

/// The location of a payload in the subscription's parcels topic. Commands carry no payload.
struct Parcel {
  std::string name{};
  /// Its chunks have the offsets from `from` up to, not including, `to`.
  Offset from = 0;
  Offset to = 0;
  std::uint64_t size = 0;
  /// The payload's SHA-256, in hexadecimal.
  std::string digest{};

  bool operator==(const Parcel&) const = default;
};

/// What an `erase` removes.
struct Erasure {
  /// As in an AggregateRef. Ops deletes it once the erasure is complete.
  std::optional<std::string> key{};
  /// The archive's end offset at the time of the preview. Later records are kept.
  Offset archive_end = 0;
  /// Instead of `key`: the id of one entry that has no key. Only ops carries this out, and then drops the id.
  std::optional<std::string> entry{};

  bool operator==(const Erasure&) const = default;
};

/// What a seek does to one source partition.
struct Move {
  std::string topic{};
  Partition partition = 0;
  /// The offset at which reading resumes. None leaves the position unchanged.
  std::optional<Offset> to{};
  /// A group offset that another client committed. Once previewed, it no longer stops the shard.
  std::optional<Offset> group{};

  bool operator==(const Move&) const = default;
};

/// Binds a seek or a retirement to its preview: see layby/lifecycle.hpp.
struct Previewed {
  /// A digest of each shard's positions and entries. A shard that has changed since refuses.
  std::vector<std::string> shards{};
  std::vector<Move> moves{};
  /// Where the held records were saved. Without that, a shard that holds any refuses to retire.
  std::optional<std::string> exported_to{};

  bool operator==(const Previewed&) const = default;
};

/// A ledger command: an operator's request for an entry or a whole subscription.
struct Action {
  enum class Kind {
    retry,
    skip,      ///< Archives the record at `head`.
    skip_all,  ///< Archives the records from `head` up to `tail`.
    mark_recoverable,
    mark_unrecoverable,
    set_retry_spec,
    replace,     ///< Archives the record at `head`, and delivers the value in `parcel` instead.
    erase_held,  ///< Deletes the records from `head` up to `tail`, and archives nothing.
    pause,       ///< This and all below target the subscription: there is no `ref`, and every shard answers.
    resume,
    accept_gap,   ///< Skips source records that were deleted before they were read.
    erase,        ///< Removes what is left of a key that is no longer parked.
    import,       ///< Announces an import. With a `parcel`, it carries records for `shard` alone, and gets no answer.
    seek,         ///< Moves a paused subscription, as `previewed`.
    stop_intake,  ///< Reads no new record and makes no automatic retry, until a `resume`.
    retire,       ///< Ends a subscription whose intake has stopped, as `previewed`.
  };

  /// Generated by the client: 1 to 64 letters, digits and dashes.
  std::string id{};
  Kind kind = Kind::retry;
  SubscriptionId subscription{};
  std::optional<AggregateRef> ref{};
  /// As the operator saw them. The action is refused if the entry's head has moved since.
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  std::optional<RetrySpec> retry_spec{};
  /// The operator: 1 to 256 bytes of UTF-8.
  std::string by{};
  /// The justification: up to 4,096 bytes of UTF-8.
  std::string note{};
  std::optional<Parcel> parcel{};
  std::optional<Erasure> erasure{};
  std::optional<Partition> shard{};
  std::optional<Previewed> previewed{};

  bool operator==(const Action&) const = default;
};

/// The result of an action on one shard.
struct Answer {
  enum class Result {
    done,        ///< It took effect. For a retry, the failing record succeeded.
    failed,      ///< The record was retried and failed again.
    refused,     ///< Nothing was done.
    not_parked,  ///< The ledger has no such entry.
  };

  std::string action{};
  SubscriptionId subscription{};
  Partition shard = 0;
  std::optional<AggregateRef> ref{};
  Result result = Result::done;
  /// A sentence for the operator: what was done, the new failure's reason, or the rejection reason.
  std::string detail{};
  Time at{};
  std::optional<Stamp> stamp{};
  /// For an `erase`, the ids of the entries whose undelivered resolutions it dropped.
  std::vector<std::string> erased{};
  /// For `Result::failed`, the cause with which `detail` starts.
  std::optional<Cause> cause{};

  bool operator==(const Answer&) const = default;
};

/// The lifecycle stages before and after normal operation.
enum class Stage {
  standby,   ///< It waits to take over from the consumers of its group.
  retiring,  ///< Its intake has stopped.
  retired,
};

/// A key that is not parked, and whose unfinished records hold a checkpoint back.
struct SlowKey {
  /// It has no `parking`.
  AggregateRef ref{};
  /// The source position of its first unfinished record.
  Partition partition = 0;
  Offset offset = 0;
  std::uint64_t record_count = 0;

  bool operator==(const SlowKey&) const = default;
};

/// A shard's heartbeat.
struct ShardSummary {
  SubscriptionId subscription{};
  std::string ledger{};
  Partition shard = 0;
  int shards = 1;
  std::string owner{};
  /// The commit that `entries`, `held` and `digest` describe.
  Stamp stamp{};
  std::uint64_t entries = 0;
  std::uint64_t held = 0;
  std::uint64_t digest = 0;
  /// The number of resolutions and answers in the outbox.
  std::uint64_t undelivered = 0;
  std::int64_t lag = 0;
  bool paused = false;
  /// The cause of the outage, while the breaker is open.
  std::optional<std::string> outage{};
  /// A condition that requires an operator, such as a gap in the source.
  std::optional<std::string> problem{};
  /// The maximum time until the next summary.
  Duration interval{};
  /// None in normal operation.
  std::optional<Stage> stage{};
  /// The detail of the failure behind `outage`. It can hold payload, so only operators see it.
  std::optional<std::string> outage_detail{};
  /// True in the last summary of an owner that stopped cleanly.
  std::optional<bool> stopped{};
  /// Set while the broker throttles this node.
  std::optional<std::string> throttling{};
  std::vector<SlowKey> slow_keys{};

  bool operator==(const ShardSummary&) const = default;
};

/// One record of the ops context's command topic.
struct OpsMessage {
  /// The same for a record that is sent twice.
  std::string request_id{};
  std::string by{};
  std::variant<ParkedView, Resolution, Answer, ShardSummary, Action> body{};

  bool operator==(const OpsMessage&) const = default;
};

/// A resolution or an answer that a ledger stores until it is delivered.
struct OutboxMessage {
  /// Identifies the message in `ParkedOps::mark_delivered`.
  Parking receipt{};
  OpsMessage message{};
};

/// A failure ledger, as a node sees it. Implementations are thread-safe and return only committed state.
class ParkedOps {
 public:
  virtual ~ParkedOps() = default;

  /// Visits entries, at least those that this node owns, until `visit` returns false. No lock is held in `visit`.
  virtual void for_each(const std::function<bool(const ParkedView&)>& visit) = 0;

  [[nodiscard]] virtual std::optional<ParkedView> find(const SubscriptionId& subscription, const AggregateRef& ref) = 0;

  /// Whether this node runs the aggregate's partition.
  [[nodiscard]] virtual bool owns(const SubscriptionId& subscription, const AggregateRef& ref) = 0;

  /// Applies an action and waits for its result.
  virtual Answer act(const Action& action) = 0;

  /// True for layby's own ledger: it stamps its entries, and stores each resolution and answer until it is delivered.
  /// The publisher calls the next two only then. An external ledger overrides none of the three.
  [[nodiscard]] virtual bool has_outbox() const { return false; }

  /// Up to `limit` of the oldest messages in the outbox.
  [[nodiscard]] virtual std::vector<OutboxMessage> list_undelivered(std::size_t /*limit*/) { return {}; }

  /// Removes the messages with these `receipts` from the outbox.
  virtual void mark_delivered(std::span<const Parking> /*receipts*/) {}

  /// One for each shard that this node owns.
  [[nodiscard]] virtual std::vector<ShardSummary> summaries() { return {}; }
};

}  // namespace layby
