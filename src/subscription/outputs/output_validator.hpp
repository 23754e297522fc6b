#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "broker/backend.hpp"
#include "layby/delivery.hpp"
#include "ledger/topics.hpp"
#include "subscription/outputs/output_dry_runner.hpp"
#include "subscription/outputs/output_topic_cache.hpp"

namespace layby::subscription {

/// Fails a call whose emitted record the broker would refuse or cannot store now, since that record would fail every
/// transaction of its shard. Thread-safe. A broker request delays only the calls that need its response.
class OutputValidator {
 public:
  explicit OutputValidator(std::shared_ptr<broker::Backend> backend);
  OutputValidator(const OutputValidator&) = delete;
  OutputValidator& operator=(const OutputValidator&) = delete;
  ~OutputValidator() { stop(); }

  /// Turns an `ok` whose records cannot be stored into a failure. It blocks if that needs a broker request, and must
  /// not run during or after `stop`.
  void validate_verdict(Verdict& verdict);
  /// The same without blocking: `complete` gets the result, from another thread if that needs a broker request.
  void validate_verdict_async(Verdict verdict, Completion complete);

  /// Ensures that the call which made the broker refuse `records` fails when it is repeated. `topics` are the
  /// subscription's own, and `node` is this node's name. Blocks on broker requests.
  void record_refused_commit(std::span<const Record> records, const ledger::Topics& topics, const std::string& node);
  /// Call it after a failed commit, since a topic may have changed.
  void clear_cache() { topics_.clear(); }
  /// Waits for the broker requests in progress, and drops the verdicts that are still pending.
  void stop();

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  struct Lookup {
    std::string topic;
    OutputTopicCache::Scope scope;
  };

  /// Applies the cached metadata to `verdict`. Returns the lookup that must complete first, if any.
  std::optional<Lookup> apply_metadata(Verdict& verdict, TimePoint received_at);
  void continue_validation(Verdict verdict, Completion complete, TimePoint received_at);

  std::shared_ptr<broker::Backend> backend_;
  OutputDryRunner dry_runner_;
  OutputTopicCache topics_;
};

}  // namespace layby::subscription
