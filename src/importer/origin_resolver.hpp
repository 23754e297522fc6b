#pragma once

#include <map>
#include <string>

#include "broker/backend.hpp"
#include "importer/import_options.hpp"
#include "importer/import_progress_reader.hpp"

namespace layby::importer {

/// Looks up and caches the source partitions that dead letters name as their origin. For one thread.
class OriginResolver {
 public:
  struct SourcePartition {
    std::string topic_id;
    /// The subscription reads the offsets in [start, end) from the source itself.
    Offset start = 0;
    Offset end = 0;
  };

  OriginResolver(broker::Backend& backend, const ImportOptions& options, const ImportProgressReader& ledger)
      : backend_(backend), options_(options), ledger_(ledger) {}

  /// Throws FormatError if the subscription does not read the partition of `position`.
  const SourcePartition& resolve_origin(const ledger::PartitionOffset& position);

 private:
  broker::Backend& backend_;
  const ImportOptions& options_;
  const ImportProgressReader& ledger_;
  /// By topic.
  std::map<std::string, int> partition_counts_;
  std::map<broker::TopicPartition, SourcePartition> sources_;
};

}  // namespace layby::importer
