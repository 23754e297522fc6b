#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "importer/import_plan.hpp"
#include "ledger/topics.hpp"

namespace layby::importer {

/// Sends a plan's batches to the shards' owners as commands, and tracks them until they are committed. For one thread.
class BatchSender {
 public:
  /// Each command is a copy of `announcement` with its own id, parcel and shard.
  BatchSender(broker::Backend& backend, const ImportOptions& options, ImportProgressReader& ledger,
              const Action& announcement)
      : backend_(backend),
        options_(options),
        ledger_(ledger),
        announcement_(announcement),
        in_flight_(ledger.get_shards().size()) {}

  /// Returns once shard 0 has stored the routing of `router`. Throws Error after the options' timeout.
  void store_routing(const DeadLetterRouter& router);
  /// Returns once every batch is committed. `progress` counts from `done` to `total`. Throws Error if no batch is
  /// committed within the options' timeout, or if another import interferes.
  void send_plan(ImportPlan& plan, std::uint64_t done, std::uint64_t total, const ProgressCallback& progress);

 private:
  struct SentBatch {
    ledger::Offsets round_end;
    std::optional<ledger::PartitionOffset> last;
    bool ends_round = false;
    std::uint64_t letter_count = 0;
    Offset command_offset = -1;
  };

  [[nodiscard]] std::size_t count_in_flight() const;
  void fill_windows(ImportPlan& plan);
  /// Sends `payloads[i]` to `shards[i]`, and returns the offsets of the commands.
  std::vector<Offset> send_payloads(std::span<const std::string> payloads, std::span<const Partition> shards);
  /// Removes the committed batches from `in_flight_`, and returns the number of their letters.
  std::uint64_t collect_committed_batches();

  broker::Backend& backend_;
  const ImportOptions& options_;
  ImportProgressReader& ledger_;
  const Action& announcement_;
  ledger::Topics topics_{backend_.get_names(), options_.subscription};
  /// Indexed by shard, oldest first.
  std::vector<std::deque<SentBatch>> in_flight_;
};

}  // namespace layby::importer
