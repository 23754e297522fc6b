#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/partition_follower.hpp"
#include "core/auto_reset_event.hpp"
#include "ledger/formats.hpp"
#include "ledger/imports.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/shard_map.hpp"
#include "ledger/topics.hpp"

namespace layby::importer {

/// Follows each shard's ledger for its checkpoint and its progress in importing one dead-letter topic. For one thread.
class ImportProgressReader {
 public:
  struct Shard {
    ledger::Checkpoint checkpoint{};
    ledger::LifecycleState standing{};
    ledger::ImportProgress mark{};
  };

  /// Reads all that is committed. Throws RefusedError if there is no such subscription.
  ImportProgressReader(broker::Backend& backend, const SubscriptionId& subscription, const std::string& topic,
                       const std::string& topic_id);

  /// Identifies the dead-letter topic in the ledger: its id, or its name if it had none at its first import.
  [[nodiscard]] const std::string& get_mark_id() const { return mark_id_; }

  /// Whether the topic has no id and no mark of its own, but may be the one whose mark is stored under the null id.
  [[nodiscard]] bool has_ambiguous_mark() const;

  [[nodiscard]] const std::vector<Shard>& get_shards() const { return shards_; }
  [[nodiscard]] ledger::ShardMap get_shard_map() const { return ledger::ShardMap{static_cast<int>(shards_.size())}; }

  /// The id of the mark, in shard 0, that stores the KeyRouting of `source_topic`.
  [[nodiscard]] std::string get_routing_mark_id(const std::string& source_topic) const;
  /// The `done` field of that mark. Empty if none is stored.
  [[nodiscard]] ledger::Offsets get_routing_fields(const std::string& source_topic) const;

  /// Reads all that is committed now.
  void catch_up();
  /// Reads one batch of each shard or, if none has arrived, waits up to `timeout` for one. Returns false on a timeout.
  bool poll_or_wait(Duration timeout);

 private:
  bool poll_shards();

  broker::Backend& backend_;
  std::string topic_;
  std::string name_based_id_;
  std::string mark_id_;
  bool has_null_id_mark_ = false;
  core::AutoResetEvent ready_;
  std::unique_ptr<broker::Reader> reader_;
  std::deque<broker::PartitionFollower> followers_;
  std::vector<Shard> shards_;
  /// By mark id.
  std::map<std::string, ledger::Offsets> routing_fields_;
};

}  // namespace layby::importer
