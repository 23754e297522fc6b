#pragma once

#include <optional>

#include "importer/import_options.hpp"
#include "importer/import_plan.hpp"
#include "importer/import_progress_reader.hpp"

namespace layby::importer {

/// Imports a dead-letter topic into a subscription's ledger. It sends the records to the shards' owners, which store
/// each batch together with a progress mark, so an import can be interrupted and resumed. For one thread. Every method
/// throws BrokerError.
class Importer {
 public:
  /// Reads the topic, and changes nothing.
  Importer(broker::Backend& backend, ImportOptions options, const ProgressCallback& progress);

  [[nodiscard]] const ImportSummary& get_summary() const { return summary_; }

  /// Returns once the ledger has all the records. `announcement` is an `import` without a parcel, which every shard
  /// must answer first. Throws Error, with how to resume.
  void run_import(const Action& announcement, const ProgressCallback& progress);

 private:
  void send_announcement(const Action& announcement);

  broker::Backend& backend_;
  ImportOptions options_;
  broker::TopicInfo dead_letter_topic_;
  ImportProgressReader ledger_;
  /// Of the dead-letter topic at construction.
  ledger::Offsets end_offsets_;
  std::optional<ImportPlan> plan_;
  /// Of the first plan, which the caller has seen.
  ImportSummary summary_;
};

}  // namespace layby::importer
