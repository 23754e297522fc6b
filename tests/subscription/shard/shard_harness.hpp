#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "subscription/shard/shard.hpp"

namespace layby::subscription {

/// A shard with an in-memory environment: source partitions, the ledger's topics and the clock.
class ShardHarness {
 public:
  using HandlerFunction = std::function<Verdict(const Delivery&)>;

  explicit ShardHarness(Subscription options = {}, Limits limits = {}, int partitions = 1);

  void produce(std::optional<std::string> key, std::string value, Partition partition = 0);
  /// Passes the current source metadata to the shard.
  void observe_source();

  /// Replaces the shard with one that starts from the committed state. Open calls are dropped.
  void take_over(bool loads_held_records = true);
  /// Returns false once all held records are loaded.
  bool load_next_held_record();

  /// Feeds the sources, and returns the next call if there is one.
  std::optional<Call> start_next_call();
  void finish_call(const Call& call, Verdict verdict) { shard->finish_call(*call.queue, std::move(verdict)); }
  /// Stores a commit's records, as the broker would.
  void store_commit(const Commit& commit);
  void commit();
  /// Makes calls and commits until there is no more work at the current time.
  void run_until_idle(const HandlerFunction& handler);
  /// Advances the clock by `duration`, and runs at each timer that expires.
  void run_for(Duration duration, const HandlerFunction& handler);
  void advance_time(Duration duration);

  [[nodiscard]] std::vector<ParkedView> list_parked() const;
  [[nodiscard]] ParkedView get_parked(const std::string& key) const;
  [[nodiscard]] static Action make_action(Action::Kind kind, const ParkedView& view);
  /// An action on the subscription. A seek or a retirement has the committed state as its preview.
  [[nodiscard]] Action make_subscription_action(Action::Kind kind, std::vector<Move> moves = {}) const;
  Parcel store_parcel(const std::string& payload);
  void send_action(const Action& action);
  /// Sends the action, runs, and returns its answer.
  std::optional<Answer> execute_action(const Action& action, const HandlerFunction& handler);
  [[nodiscard]] std::optional<Answer> find_answer(const Action& action) const;

  Subscription options;
  Limits limits;
  ManualClock clock{Time{std::chrono::hours{1}}};
  std::stop_source deposed;
  std::unique_ptr<Shard> shard;

  std::string topic_id = "first";
  std::vector<std::vector<Record>> source;
  /// The offset below which each partition's records have been deleted.
  std::map<Partition, Offset> source_start;
  std::size_t batch_size = 50;

  ledger::State state;
  std::map<std::string, std::string> held;
  /// Otherwise a new owner also reads the held records that were deleted or replaced.
  bool compacts = true;
  std::map<std::string, std::string> parcels;
  std::vector<std::string> archive;
  std::vector<Record> emitted;
  std::vector<Resolution> resolutions;
  std::vector<Answer> answers;
  std::vector<Action> commands;

 private:
  /// Replaces the RepartitionWatch.
  void publish_pending_keys();
  bool feed_sources();
  void apply_commands();

  std::vector<std::pair<std::string, std::string>> held_log_;
  SuspectLock suspect_lock_;
  Term term_{0};
  std::deque<std::pair<ledger::HeldRecordId, std::string>> unloaded_;
};

}  // namespace layby::subscription
