#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"
#include "simulation/journal.hpp"

namespace layby::simulation {

struct Log;

/// The broker refuses a record with this header, as a validation plug-in would. No topic setting shows that.
inline constexpr std::string_view invalid_record_header = "simulation-invalid";

struct Transaction {
  enum class State { open, committed, aborted };

  State state = State::open;
  /// The logs that have yet to get its marker.
  std::vector<std::shared_ptr<Log>> logs;
};

struct StoredRecord {
  Record record;
  std::vector<HeaderView> headers;
  std::shared_ptr<const Transaction> transaction;

  [[nodiscard]] bool aborted() const { return transaction && transaction->state == Transaction::State::aborted; }
};

/// One partition.
struct Log {
  using Records = std::vector<std::shared_ptr<const StoredRecord>>;

  /// A cursor, as the broker knows it.
  struct Follower {
    const Process* process = nullptr;
    Offset next = 0;
    /// Must not block.
    std::function<void()> on_change;
  };

  Records records;
  /// As they would be without compaction.
  Records all_records;
  broker::Bounds bounds;
  /// Where the transactions without a marker begin.
  std::vector<std::pair<const Transaction*, Offset>> open_transactions;
  std::vector<Follower*> followers;
  bool deleted = false;

  [[nodiscard]] Offset end(broker::Isolation isolation) const;
  void changed() const;
};

/// The broker's side of the simulation, with Kafka's behavior: markers take offsets and reach each partition
/// independently, an open transaction blocks read_committed readers, and aborted records stay in the log. Nothing here
/// blocks.
class Cluster {
 public:
  struct Topic {
    broker::TopicInfo info;
    broker::TopicSettings settings;
    std::vector<std::shared_ptr<Log>> logs;
  };

  Cluster(Scheduler& scheduler, Journal& journal) : scheduler(scheduler), journal(journal) {}

  bool create_topic(const broker::TopicSpec& spec);
  void add_partitions(const std::string& name, int count);
  void delete_topic(const std::string& name);
  [[nodiscard]] const Topic* find_topic(const std::string& name) const;
  /// These two throw RefusedError.
  [[nodiscard]] const Topic& topic(const std::string& name) const;
  [[nodiscard]] const std::shared_ptr<Log>& log(const broker::TopicPartition& partition) const;

  /// Gives the record its partition. Throws ConfigError or RefusedError.
  void validate_record(Record& record) const;
  Offset append(const Record& record, const std::shared_ptr<Transaction>& transaction = {});
  void trim(const broker::TopicPartition& partition, Offset offset) const;
  /// Compacts some of each compacted partition, however new it is.
  void compact();

  broker::Epoch acquire_epoch(const std::string& role);
  [[nodiscard]] std::optional<broker::Epoch> current_epoch(const std::string& role) const;
  /// These two throw FencedError. A transaction that stays open for `timeout` is aborted, and its epoch ends.
  std::shared_ptr<Transaction> begin(const std::string& role, broker::Epoch epoch, Nanos timeout);
  void check_epoch(const std::string& role, broker::Epoch epoch) const;
  /// Returns false if the transaction was aborted first.
  bool commit(const std::shared_ptr<Transaction>& transaction);

  Scheduler& scheduler;
  Journal& journal;
  std::map<std::string, broker::GroupOffsets> groups;
  /// Only a planted bug turns this off.
  bool fences = true;

 private:
  struct Role {
    broker::Epoch epoch;
    std::shared_ptr<Transaction> transaction;
  };

  void end_epoch(Role& role);
  void compact(Log& log);

  std::map<std::string, Topic> topics_;
  std::map<std::string, Role> roles_;
};

}  // namespace layby::simulation
