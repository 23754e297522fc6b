#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "layby/broker.hpp"
#include "layby/clock.hpp"
#include "layby/ledger.hpp"
#include "layby/log.hpp"

namespace layby {

/// The connection to an ops context. The publisher calls its functions from its own thread only.
struct OpsLink {
  /// Returns once the context has all the messages. After a BrokerError the publisher retries with backoff. After a
  /// RefusedError, or any other exception, it splits the batch to isolate the rejected message.
  std::function<void(std::span<const OpsMessage>)> send{};
  /// Whether the context can accept messages. An exception counts as false; a null function as always true.
  std::function<bool()> available{};
  /// The entries of a subscription that any process has sent and none has resolved; only `subscription`, `ref` and
  /// `failed_at` are needed. With it, a scan of an external ledger resolves those that are no longer in the ledger,
  /// as `Outcome::unknown`. It may be null.
  std::function<std::vector<ParkedView>(const SubscriptionId&, const std::stop_token&)> list_parked{};
};

/// Appends to the context's command topic, and is available while that exists. For `list_parked`, it records the open
/// entries of an external ledger in the subscription's `published` topic. Throws ConfigError for an invalid name.
OpsLink ops_link(const Broker& broker, const std::string& context = "ops");

struct LedgerPublishing {
  /// The delay between two scans.
  Duration interval = std::chrono::seconds{30};
  /// How often `OpsLink::available` is called.
  Duration availability = std::chrono::seconds{1};
  /// A blocking call returns false once one request of the link has taken this long.
  Duration patience = std::chrono::seconds{5};
  /// Maximum entries per second in a periodic scan. A long scan delays the next one.
  std::size_t scan_rate = 5'000;
  /// Maximum number of queued change notifications. On overflow a full scan is scheduled.
  std::size_t max_changes = 100'000;
  /// Maximum number of undelivered resolutions and answers. On overflow, one whose send fails is dropped.
  std::size_t max_resolutions = 100'000;
  /// The source of `resolved_at`, and of the time at which an entry's content was first seen.
  std::shared_ptr<const Clock> clock = std::make_shared<SystemClock>();
  LogSink log = log_to_stderr();
};

/// Called after an entry has parked or changed.
using ParkedNotifier = std::function<void(const SubscriptionId&, const AggregateRef&)>;

/// Publishes a failure ledger to an ops context, as `system:ledger`: each change at once, and every entry again on
/// each scan. Thread-safe; its own thread does all the sending.
///
/// For an external ledger, it caches each published entry, and publishes one that has left the ledger as resolved.
/// For a ledger with `ParkedOps::has_outbox` it caches nothing, and a periodic scan resends the entries only after a
/// failure: ops detects any other divergence from the digest in the shard summaries.
class LedgerPublisher {
 public:
  /// `ledger` must outlive the publisher. Throws ConfigError.
  LedgerPublisher(ParkedOps& ledger, OpsLink link, LedgerPublishing options = {});
  LedgerPublisher(const LedgerPublisher&) = delete;
  LedgerPublisher& operator=(const LedgerPublisher&) = delete;
  ~LedgerPublisher();

  /// Starts the reconciliation loop: a scan now and every `interval`, and `available` now and every `availability`.
  void start();
  /// Stops the loop, and waits for a scan that is running. That scan drops its rate limit. With an outbox, it ends
  /// early unless a caller waits for it, and the next `flush` repeats it.
  void stop();
  /// Whether messages are sent: always without `available`, otherwise its last result.
  [[nodiscard]] bool open() const;

  // These four never block and never call the ledger, so they are safe under its locks.

  /// Publishes the entry in its state at the time of sending. The function may outlive the publisher.
  [[nodiscard]] ParkedNotifier notifier();
  /// Schedules the publishing of the undelivered messages and the changed summaries.
  void notify_outbox_changed();
  /// Schedules a scan without a rate limit, as after a takeover.
  void request_scan();
  /// Has scans compare `OpsLink::list_parked` for `subscription` with the ledger. An ActionFeed, a summary or an entry
  /// of the subscription has the same effect, so only an empty ledger with none of these needs the call.
  void add_subscription(const SubscriptionId& subscription);

  // These four block, and return true if every message was delivered. The loop retries the others.

  bool parked(const ParkedView& view);
  bool resolved(const SubscriptionId& subscription, const AggregateRef& ref, Outcome outcome,
                std::optional<Time> failed_at = {});
  /// Publishes the entries that this node owns, those that left the ledger, the undelivered messages, and the
  /// summaries.
  bool scan();
  /// Publishes what was notified or requested before this call, the undelivered messages, and the summaries. With ops
  /// unavailable or the broker down, it returns after one attempt.
  bool flush();

  /// Runs an operator's action that publishes its own outcome, while scans skip the entry and nothing else
  /// publishes it as resolved. Calls can nest and overlap.
  template <class Function>
  decltype(auto) acting(const SubscriptionId& subscription, const AggregateRef& ref, Function&& action) {
    const std::shared_ptr<void> reservation = reserve_entry(subscription, ref);
    return std::forward<Function>(action)();
  }

  /// Applies an action from ops through `ParkedOps::act`, and publishes its answer and the resulting entry:
  /// parked, or resolved as retried, skipped or, if the ledger had no such entry, not parked.
  Answer act(const Action& action);

 private:
  std::shared_ptr<void> reserve_entry(const SubscriptionId& subscription, const AggregateRef& ref);

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace layby
