#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"
#include "importer/import_progress_reader.hpp"
#include "importer/key_routing.hpp"
#include "ledger/imports.hpp"

namespace layby::importer {

/// Selects the shard of each dead letter, so that a key's dead letters and its live records share one entry.
///
/// Each shard stores its own import progress. If a resumed import routed differently from the interrupted one, it would
/// omit or repeat letters, so the routing is stored before any letter is sent and changes only while all shards have
/// the same progress. For one thread.
class DeadLetterRouter {
 public:
  DeadLetterRouter(broker::Backend& backend, const ImportProgressReader& ledger) : backend_(backend), ledger_(ledger) {}

  /// Selects each source topic's routing. `ranges` are the offsets to import, indexed by partition of
  /// `dead_letter_topic`; it samples the start of each. `consumer` is as in ImportOptions.
  void select_routing(const std::string& dead_letter_topic, std::span<const broker::Bounds> ranges,
                      const std::optional<std::string>& consumer);
  [[nodiscard]] std::size_t get_shard(std::optional<std::string_view> key, const ledger::PartitionOffset& source) const;
  /// The batches that shard 0 must commit to store the routing. Empty once the ledger has it.
  [[nodiscard]] std::vector<ledger::ImportBatch> make_routing_batches() const;

 private:
  [[nodiscard]] KeyRouting infer_topic_routing(const std::string& topic, const KeySample& sample) const;

  broker::Backend& backend_;
  const ImportProgressReader& ledger_;
  /// By source topic.
  std::map<std::string, KeyRouting> routing_;
};

}  // namespace layby::importer
