#include "broker/backend.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "broker/kafka/durability.hpp"
#include "broker/kafka/group_client.hpp"
#include "broker/kafka/inspector.hpp"
#include "broker/kafka/producer.hpp"
#include "broker/kafka/protocol/group_lister.hpp"
#include "broker/kafka/reader.hpp"
#include "broker/kafka/writer.hpp"
#include "broker/partition_health.hpp"
#include "broker/topic_catalog.hpp"
#include "broker/validation.hpp"
#include "core/mutex.hpp"
#include "layby/broker.hpp"

namespace layby::broker::kafka {
namespace {

/// A new idempotent producer waits 500 ms before it requests its id, unless metadata arrives while a broker is
/// connected. The first response comes from the bootstrap connection, which does not count as one.
void trigger_producer_id_request(const Client& client) {
  for (int response_count = 0; response_count < 2; ++response_count) {
    const rd_kafka_metadata_t* metadata = nullptr;
    if (rd_kafka_metadata(client.get(), 0, nullptr, &metadata, 250) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
    if (metadata->broker_cnt > 1) client.get_cluster().record_multiple_brokers();
    rd_kafka_metadata_destroy(metadata);
  }
}

class KafkaBackend final : public Backend, public KafkaInspector, public TopicCatalog, public PartitionHealth {
 public:
  KafkaBackend(const std::shared_ptr<Cluster>& cluster, Names names)
      : Backend(std::move(names)),
        KafkaInspector(cluster),
        group_client_(cluster),
        group_lister_(cluster, get_admin()) {}

  [[nodiscard]] std::string get_address() const override { return get_cluster()->get_address(); }

  bool create_topic(const TopicSpec& spec) override { return get_admin().create_topic(spec); }

  void delete_topic(const std::string& name) override {
    get_admin().delete_topic(name);
    reset_producer();
  }

  std::optional<TopicInfo> find_topic(const std::string& name) override { return get_admin().find_topic(name); }

  TopicSettings get_topic_settings(const std::string& name) override {
    const TopicSettings settings = parse_topic_settings(get_topic_config(name));
    get_cluster()->get_batch_limits().set_max_bytes(name, settings.max_record_bytes);
    return settings;
  }

  [[nodiscard]] Duration get_throttle_time() const override {
    return get_cluster()->get_throttle_tracker().get_throttle_time();
  }

  std::optional<std::string> ensure_durable(const std::string& topic) override {
    return durability_enforcer_.ensure_durable(get_admin(), get_cluster()->get_logger(), topic);
  }

  Bounds get_bounds(const TopicPartition& partition, Isolation isolation) override {
    return get_partition_bounds(partition.topic, {&partition.partition, 1}, isolation).at(partition.partition);
  }

  PartitionBounds get_partition_bounds(const std::string& topic, std::span<const Partition> partitions,
                                       Isolation isolation) override {
    const Offsets starts =
        get_admin().list_offsets(topic, partitions, RD_KAFKA_OFFSET_SPEC_EARLIEST, Isolation::uncommitted);
    const Offsets ends = get_admin().list_offsets(topic, partitions, RD_KAFKA_OFFSET_SPEC_LATEST, isolation);
    PartitionBounds partition_bounds;
    for (const auto& [partition, start] : starts) partition_bounds[partition.partition] = {start, ends.at(partition)};
    return partition_bounds;
  }

  Offset find_offset_at_time(const TopicPartition& partition, Time time) override {
    const auto list_offset = [&](std::int64_t spec) {
      return get_admin()
          .list_offsets(partition.topic, {&partition.partition, 1}, spec, Isolation::uncommitted)
          .at(partition);
    };
    // The end is queried first, or it could be past a record that was appended between the two requests.
    const Offset end = list_offset(RD_KAFKA_OFFSET_SPEC_LATEST);
    const Offset offset = list_offset(std::max(time, Time{}).time_since_epoch().count());
    return offset < 0 ? end : offset;
  }

  void delete_records_below(const TopicPartition& partition, Offset offset) override {
    get_admin().delete_records_below(partition, offset);
  }

  std::unique_ptr<Reader> create_reader(const ReaderOptions& options) override {
    return make_reader(get_cluster(), options);
  }

  std::vector<Offset> append(std::span<const Record> records) override {
    if (records.empty()) return {};
    Producer::Result result =
        get_producer()->send(records, [this] { return Deadline{get_cluster()->get_call_timeout()}; });
    if (!result.error) return std::move(result.offsets);
    reset_producer();
    get_cluster()->throw_error({Operation::write, "write to " + result.topic}, result.error);
  }

  std::unique_ptr<FencedWriter> acquire_epoch(const std::string& role, const AcquireEpochOptions& options) override {
    return make_transactional_writer(get_cluster(), role, options);
  }

  std::optional<Epoch> find_current_epoch(const std::string& role) override {
    const auto transaction = find_latest_transaction(role);
    return transaction ? std::optional{transaction->epoch} : std::nullopt;
  }

  std::unique_ptr<DryRunWriter> create_dry_run_writer(const std::string& role) override {
    return make_dry_run_writer(get_cluster(), role);
  }

  GroupOffsets get_group_offsets(const std::string& group, std::span<const TopicPartition> partitions) override {
    return group_client_.fetch_offsets(group, partitions, get_names().prefix);
  }

  void commit_group_offsets(const std::string& group, const Offsets& offsets, const std::string& writer) override {
    group_client_.commit_offsets(group, offsets, writer, get_names().prefix);
  }

  void commit_final_group_offsets(const std::string& group, const Offsets& offsets,
                                  const std::string& writer) override {
    group_client_.commit_offsets(group, offsets, writer, "");
  }

  int get_group_member_count(const std::string& group) override {
    if (const auto member_count = group_client_.find_member_count(group)) return *member_count;
    const std::optional<bool> has_members = group_lister_.has_members(group);
    return (has_members ? *has_members : group_client_.probe_members(group)) ? 1 : 0;
  }

  std::vector<std::string> list_topics() override { return get_admin().list_topics(); }

  std::optional<UnavailablePartitions> find_unavailable_partitions(const std::string& topic) override {
    return get_admin().find_unavailable_partitions(topic);
  }

 private:
  std::shared_ptr<Producer> get_producer() {
    const core::Lock lock{producer_mutex_};
    if (!producer_) {
      // The maximum of `get_call_timeout`; `append` applies the actual timeout.
      const std::string timeout = std::to_string((2 * base_timeout).count());
      producer_ = std::make_shared<Producer>(
          get_cluster(),
          KafkaSettings{{"message.timeout.ms", timeout}, {"socket.timeout.ms", std::to_string(base_timeout.count())}});
      trigger_producer_id_request(producer_->get_client());
    }
    return producer_;
  }

  // This discards its unsent records, its cache of missing topics and any fatal error.
  void reset_producer() {
    std::shared_ptr<Producer> old_producer;
    const core::Lock lock{producer_mutex_};
    old_producer.swap(producer_);
  }

  GroupClient group_client_;
  GroupLister group_lister_;
  DurabilityEnforcer durability_enforcer_;
  core::Mutex producer_mutex_;
  std::shared_ptr<Producer> producer_ LAYBY_GUARDED_BY(producer_mutex_);
};

}  // namespace
}  // namespace layby::broker::kafka

layby::Broker layby::kafka(const KafkaSettings& settings, LogSink log, const Names& names) {
  broker::check_names(names);
  // The producer epoch is parsed from a log line, which is not a stable interface, so only tested releases are
  // accepted.
  constexpr int supported_release = 0x020e;
  if (rd_kafka_version() >> 16 != supported_release) {
    throw ConfigError(std::format("librdkafka {} is not supported; install 2.14.x", rd_kafka_version_str()));
  }
  return Broker{std::make_shared<broker::kafka::KafkaBackend>(
      std::make_shared<broker::kafka::Cluster>(settings, std::move(log)), names)};
}
