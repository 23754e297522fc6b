#pragma once

#include <functional>
#include <memory>

#include "simulation/cluster.hpp"

namespace layby::simulation {

/// Where a planted bug changes what a process writes or reads.
struct Interceptors {
  using Records = std::vector<Record>;

  /// Gives the transactions to commit in place of one.
  std::function<std::vector<Records>(Cluster&, Records)> commit{};
  std::function<void(Records&)> append{};
  std::function<void(Record&)> read{};
};

/// The connection from one process to the cluster, with its injected faults.
class Link final : public broker::Backend {
 public:
  explicit Link(Cluster& cluster, Interceptors interceptors = {})
      : cluster(cluster), interceptors(std::move(interceptors)) {}

  [[nodiscard]] std::string get_address() const override { return "the simulated broker"; }
  bool create_topic(const broker::TopicSpec& spec) override;
  void delete_topic(const std::string& name) override;
  std::optional<broker::TopicInfo> find_topic(const std::string& name) override;
  broker::TopicSettings get_topic_settings(const std::string& name) override;
  broker::Bounds get_bounds(const broker::TopicPartition& partition, broker::Isolation isolation) override;
  Offset find_offset_at_time(const broker::TopicPartition& partition, Time time) override;
  void delete_records_below(const broker::TopicPartition& partition, Offset offset) override;
  std::unique_ptr<broker::Reader> create_reader(const broker::ReaderOptions& options) override;
  std::vector<Offset> append(std::span<const Record> records) override;
  std::unique_ptr<broker::FencedWriter> acquire_epoch(const std::string& role,
                                                      const broker::AcquireEpochOptions& options) override;
  std::optional<broker::Epoch> find_current_epoch(const std::string& role) override;
  std::unique_ptr<broker::DryRunWriter> create_dry_run_writer(const std::string& role) override;
  broker::GroupOffsets get_group_offsets(const std::string& group,
                                         std::span<const broker::TopicPartition> partitions) override;
  void commit_group_offsets(const std::string& group, const std::map<broker::TopicPartition, Offset>& offsets,
                            const std::string& writer) override;
  int get_group_member_count(const std::string& /*group*/) override { return 0; }

  /// Waits for as long as a message takes, which ends after a cut. Throws BrokerError if that is past the deadline.
  void wait_for_transit(Nanos deadline) const;

  Cluster& cluster;
  Interceptors interceptors;
  Nanos cut_until{};
  /// One message in this many is lost, late, repeated or slow. 0 is none.
  std::uint64_t message_fault_odds = 0;
  /// Whether its readers see what compaction has removed.
  bool sees_compacted_records = false;
  /// Called once, in the middle of the next transaction of several records.
  std::function<void()> mid_commit;

 private:
  class Writer;
  class DryRunWriter;

  /// Delivers a request to the cluster and returns its response. It may also happen after the caller was told that it
  /// failed, so `effect` must own what it uses.
  template <class Effect>
  auto request(std::string_view what, Nanos timeout, const Effect& effect);
  template <class Read>
  auto query(const Read& read_state);
  [[nodiscard]] std::vector<Record> validate_records(std::vector<Record> records) const;
};

}  // namespace layby::simulation
