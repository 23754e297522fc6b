#include "broker/kafka/admin.hpp"

#include <algorithm>
#include <format>
#include <iterator>
#include <ranges>
#include <utility>

#include "broker/kafka/durability.hpp"
#include "broker/validation.hpp"
#include "core/assert.hpp"
#include "core/number.hpp"

namespace layby::broker::kafka {
namespace {

/// The timeout of an attempt that changes a topic, lists all topics or searches by timestamp.
constexpr Duration slow_request_timeout = base_timeout / 2;

KafkaError get_topic_error(const rd_kafka_topic_result_t* result) {
  return KafkaError{rd_kafka_topic_result_error(result), rd_kafka_topic_result_error_string(result)};
}

// URL-safe base64, as Kafka's tools print it.
std::string format_topic_id(const rd_kafka_Uuid_t* id) {
  std::string text = rd_kafka_Uuid_base64str(id);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

int count_replicas(const rd_kafka_TopicPartitionInfo_t* partition) {
  return static_cast<int>(get_items(rd_kafka_TopicPartitionInfo_replicas, partition).size());
}

bool is_replicated(const rd_kafka_TopicPartitionInfo_t* partition) { return count_replicas(partition) > 1; }

TopicDescription parse_topic_description(const rd_kafka_TopicDescription_t* topic) {
  const auto partitions = get_items(rd_kafka_TopicDescription_partitions, topic);
  const auto allowed_operations = get_items(rd_kafka_TopicDescription_authorized_operations, topic);
  return {.replica_count = partitions.empty() ? 0 : count_replicas(std::ranges::min(partitions, {}, count_replicas)),
          .allowed_operations = {allowed_operations.begin(), allowed_operations.end()}};
}

/// Makes an error retriable if it can result from stale metadata about a topic that is known to exist.
KafkaError make_retriable(const KafkaError& error) {
  if (error.code == RD_KAFKA_RESP_ERR__NOENT) {
    return KafkaError{RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, "the partition has no leader"};
  }
  return error.is_missing_topic()
             ? KafkaError{RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, "the topic's metadata has not reached every broker"}
             : error;
}

}  // namespace

Admin::Admin(std::shared_ptr<Cluster> cluster)
    : client_(std::move(cluster), {.overrides = {{"socket.timeout.ms", std::to_string(base_timeout.count())}}}, {}),
      new_topics_(Duration{std::stoi(client_.get_cluster().get_settings().get("topic.metadata.propagation.max.ms"))}) {}

void Admin::retry_request(const OperationContext& context, const std::string& topic, const Attempt& attempt) {
  KafkaError error;
  client_.get_cluster().retry(context, [&](const Deadline& deadline) {
    if (error.is_transport_error()) refresh_metadata(topic, deadline);
    error = attempt(deadline);
    return error;
  });
}

void Admin::send_request(const std::string& topic, const Request& request) {
  retry_request(request.context, topic, [&](const Deadline& deadline) { return request.send_once(client_, deadline); });
}

void Admin::send_to_leaders(const std::string& topic, std::span<const Partition> partitions, const Request& request) {
  const auto partition_range = std::ranges::minmax(partitions);
  if (partition_range.min < 0)
    client_.get_cluster().throw_error(request.context, KafkaError{RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION});
  retry_request(request.context, topic, [&](const Deadline& deadline) {
    KafkaError error = make_retriable(request.send_once(client_, deadline));
    if (!error.is_retriable() || error.is_transport_error()) return error;
    // librdkafka also reports "no leader" for a partition that is missing or not authorized.
    TopicInfo info;
    KafkaError cause = describe_topic(topic, info, deadline);
    if (cause.is_missing_topic() && new_topics_.contains(topic)) return make_retriable(cause);
    if (cause) return cause;
    return partition_range.max < info.partition_count ? error : KafkaError{RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION};
  });
}

// A metadata request goes to any live broker, whereas an admin request waits for the broker in the cached metadata.
void Admin::refresh_metadata(const std::string& topic, const Deadline& deadline) {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_handle{
      topic.empty() ? nullptr : rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr)};
  // Without a topic it requests all: requesting those in librdkafka's cache would let the broker auto-create them.
  const rd_kafka_metadata_t* metadata = nullptr;
  rd_kafka_metadata(client_.get(), topic_handle ? 0 : 1, topic_handle.get(), &metadata,
                    deadline.limit_to(Duration{500}).get_remaining_ms());
  if (metadata == nullptr) return;
  responsive_broker_id_ = metadata->orig_broker_id;
  rd_kafka_metadata_destroy(metadata);
}

Options* Admin::route_to_responsive_broker(Options* options) const {
  if (const std::int32_t id = responsive_broker_id_; id >= 0) rd_kafka_AdminOptions_set_broker(options, id, nullptr, 0);
  return options;
}

std::map<int, Endpoint> Admin::fetch_broker_endpoints() {
  std::map<int, Endpoint> endpoints;
  send_request({}, {{Operation::describe, "list the brokers"},
                    [&](Options* options, rd_kafka_queue_t* result_queue) {
                      rd_kafka_DescribeCluster(client_.get(), route_to_responsive_broker(options), result_queue);
                    },
                    [&](rd_kafka_event_t* event) {
                      for (const auto* node : get_items(rd_kafka_DescribeCluster_result_nodes, event)) {
                        endpoints[rd_kafka_Node_id(node)] = {.host = rd_kafka_Node_host(node),
                                                             .port = rd_kafka_Node_port(node)};
                      }
                      return endpoints.empty() ? KafkaError{RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN} : KafkaError{};
                    }});
  return endpoints;
}

std::vector<Endpoint> Admin::list_brokers() {
  return fetch_broker_endpoints() | std::views::values | std::ranges::to<std::vector>();
}

Admin::Replication Admin::choose_replication(const std::string& topic) {
  constexpr int use_broker_default = -1;
  const std::map<int, Endpoint> brokers = fetch_broker_endpoints();
  if (brokers.size() == 1) return {.factor = use_broker_default, .config = get_durable_config(1)};
  client_.get_cluster().record_multiple_brokers();
  TopicConfig config;
  int broker_index = 0;
  retry_request({Operation::describe_configs, "read the broker's settings"}, topic, [&](const Deadline& deadline) {
    const int id = std::next(brokers.begin(), broker_index++ % std::ssize(brokers))->first;
    const KafkaError error = read_config(RD_KAFKA_RESOURCE_BROKER, std::to_string(id), config, deadline);
    // A user who may create topics often may not read the broker's settings.
    return error.is_retriable() ? error : KafkaError{};
  });
  const int factor = get_safe_replication_factor(config, static_cast<int>(brokers.size()));
  return {.factor = factor, .config = get_durable_config(factor, config)};
}

bool Admin::create_topic(const TopicSpec& spec) {
  check_topic_spec(spec);
  // The lookup comes first, so that a user whose topics already exist needs no Create ACL.
  const bool created = !find_topic(spec.name) && request_creation(spec, CreationMode::create);
  wait_for_leaders(spec.name);
  return created;
}

bool Admin::request_creation(const TopicSpec& spec, CreationMode mode) {
  auto [replication_factor, config] = choose_replication(spec.name);
  config.merge(make_topic_config(spec));
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic{
      rd_kafka_NewTopic_new(spec.name.c_str(), spec.partition_count, replication_factor, nullptr, 0)};
  for (const auto& [name, value] : config) {
    rd_kafka_NewTopic_set_config(topic.get(), name.c_str(), value.c_str());
  }
  bool created = false;
  send_request(spec.name, {{Operation::create, "create the topic " + spec.name},
                           [&](Options* options, rd_kafka_queue_t* result_queue) {
                             rd_kafka_AdminOptions_set_validate_only(
                                 options, mode == CreationMode::validate_only ? 1 : 0, nullptr, 0);
                             rd_kafka_NewTopic_t* element = topic.get();
                             rd_kafka_CreateTopics(client_.get(), &element, 1, options, result_queue);
                           },
                           [&](rd_kafka_event_t* event) {
                             const KafkaError error =
                                 get_topic_error(get_items(rd_kafka_CreateTopics_result_topics, event).front());
                             created = !error;
                             return error.code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ? KafkaError{} : error;
                           },
                           slow_request_timeout});
  return created;
}

void Admin::wait_for_leaders(const std::string& name) {
  TopicInfo topic;
  retry_request({Operation::describe, "reach the leaders of the topic " + name}, name, [&](const Deadline& deadline) {
    if (const KafkaError error = describe_topic(name, topic, deadline)) return make_retriable(error);
    Offsets specs;
    for (Partition number = 0; number < topic.partition_count; ++number)
      specs[{name, number}] = RD_KAFKA_OFFSET_SPEC_LATEST;
    Offsets ends;
    return make_retriable(make_list_offsets_request(specs, Isolation::uncommitted, ends).send_once(client_, deadline));
  });
  new_topics_.record_topic(name, topic.id);
}

void Admin::delete_topic(const std::string& name) {
  const std::optional<TopicInfo> deleted_topic = find_topic(name);
  if (!deleted_topic) return;
  const Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> topic{rd_kafka_DeleteTopic_new(name.c_str())};
  send_request(name, {{Operation::remove, "delete the topic " + name},
                      [&](Options* options, rd_kafka_queue_t* result_queue) {
                        rd_kafka_DeleteTopic_t* element = topic.get();
                        rd_kafka_DeleteTopics(client_.get(), &element, 1, options, result_queue);
                      },
                      [&](rd_kafka_event_t* event) {
                        const KafkaError error =
                            get_topic_error(get_items(rd_kafka_DeleteTopics_result_topics, event).front());
                        return error.is_missing_topic() ? KafkaError{} : error;
                      },
                      slow_request_timeout});
  retry_request(
      {Operation::describe, "confirm the deletion of the topic " + name}, name, [&](const Deadline& deadline) {
        TopicInfo current;
        if (const KafkaError error = describe_topic(name, current, deadline))
          return error.is_missing_topic() ? KafkaError{} : error;
        return current.id == deleted_topic->id ? KafkaError{RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT} : KafkaError{};
      });
  new_topics_.erase_topic(name);
}

KafkaError Admin::describe_topic(const std::string& name, TopicInfo& info, const Deadline& deadline,
                                 TopicDescription* description) {
  const char* element = name.c_str();
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> topics{
      rd_kafka_TopicCollection_of_topic_names(&element, 1)};
  const Request request{
      {Operation::describe, "look up the topic " + name},
      [&](Options* options, rd_kafka_queue_t* result_queue) {
        rd_kafka_AdminOptions_set_include_authorized_operations(options, description != nullptr ? 1 : 0);
        rd_kafka_DescribeTopics(client_.get(), topics.get(), route_to_responsive_broker(options), result_queue);
      },
      [&](rd_kafka_event_t* event) {
        const auto* topic = get_items(rd_kafka_DescribeTopics_result_topics, event).front();
        if (KafkaError error{rd_kafka_TopicDescription_error(topic)}) return error;
        const auto partitions = get_items(rd_kafka_TopicDescription_partitions, topic);
        if (std::ranges::any_of(partitions, is_replicated)) client_.get_cluster().record_multiple_brokers();
        info = {.id = format_topic_id(rd_kafka_TopicDescription_topic_id(topic)),
                .partition_count = static_cast<int>(partitions.size())};
        if (description != nullptr) *description = parse_topic_description(topic);
        return KafkaError{};
      }};
  return request.send_once(client_, deadline);
}

std::optional<TopicInfo> Admin::find_topic(const std::string& name) {
  check_topic_name(name);
  TopicInfo info;
  bool is_missing = false;
  retry_request({Operation::describe, "look up the topic " + name}, name, [&](const Deadline& deadline) {
    const KafkaError error = describe_topic(name, info, deadline);
    is_missing = error.is_missing_topic() && !new_topics_.contains(name);
    return is_missing ? KafkaError{} : make_retriable(error);
  });
  if (is_missing) {
    new_topics_.erase_topic(name);
    return std::nullopt;
  }
  new_topics_.record_topic(name, info.id);
  return info;
}

std::optional<UnavailablePartitions> Admin::find_unavailable_partitions(const std::string& name) {
  constexpr int timeout_ms = 1'000;
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic{rd_kafka_topic_new(client_.get(), name.c_str(), nullptr)};
  const rd_kafka_metadata_t* metadata = nullptr;
  if (!topic || KafkaError{rd_kafka_metadata(client_.get(), 0, topic.get(), &metadata, timeout_ms)})
    return std::nullopt;
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> owner{metadata};
  if (metadata->topic_cnt != 1) return std::nullopt;

  UnavailablePartitions unavailable;
  std::optional<int> min_in_sync;
  for (const auto& partition : std::span(metadata->topics->partitions, metadata->topics->partition_cnt)) {
    if (partition.leader < 0) {
      unavailable[partition.id] = "has no leader";
    } else if (partition.isr_cnt < partition.replica_cnt) {
      if (!min_in_sync)
        min_in_sync = core::parse_number<int>(get_topic_config(name)["min.insync.replicas"]).value_or(1);
      if (partition.isr_cnt >= *min_in_sync) continue;
      unavailable[partition.id] = std::format("has fewer in-sync replicas than min.insync.replicas={}", *min_in_sync);
    }
  }
  return unavailable;
}

std::vector<std::string> Admin::list_topics() {
  std::vector<std::string> names;
  retry_request({Operation::describe, "list the topics"}, {}, [&](const Deadline& deadline) {
    const rd_kafka_metadata_t* metadata = nullptr;
    KafkaError error{rd_kafka_metadata(client_.get(), 1, nullptr, &metadata,
                                       deadline.limit_to(slow_request_timeout).get_remaining_ms())};
    if (error) return error;
    const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> owner{metadata};
    for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) names.emplace_back(topic.topic);
    return error;
  });
  return names;
}

TopicDescription Admin::inspect_topic(const std::string& name) {
  check_topic_name(name);
  TopicDescription description;
  retry_request({Operation::describe, "look up the topic " + name}, name, [&](const Deadline& deadline) {
    TopicInfo info;
    const KafkaError error = describe_topic(name, info, deadline, &description);
    description.is_denied = error.code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    return description.is_denied || error.is_missing_topic() ? KafkaError{} : error;
  });
  return description;
}

KafkaError Admin::read_config(rd_kafka_ResourceType_t type, const std::string& name, TopicConfig& config,
                              const Deadline& deadline) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
      rd_kafka_ConfigResource_new(type, name.c_str())};
  const Request request{
      {Operation::describe_configs, "read the settings of " + name},
      [&](Options* options, rd_kafka_queue_t* result_queue) {
        rd_kafka_ConfigResource_t* element = resource.get();
        rd_kafka_DescribeConfigs(client_.get(), &element, 1,
                                 type == RD_KAFKA_RESOURCE_TOPIC ? route_to_responsive_broker(options) : options,
                                 result_queue);
      },
      [&](rd_kafka_event_t* event) {
        const auto* result = get_items(rd_kafka_DescribeConfigs_result_resources, event).front();
        for (const auto* entry : get_items(rd_kafka_ConfigResource_configs, result)) {
          if (const char* value = rd_kafka_ConfigEntry_value(entry)) config[rd_kafka_ConfigEntry_name(entry)] = value;
        }
        return KafkaError{rd_kafka_ConfigResource_error(result), rd_kafka_ConfigResource_error_string(result)};
      }};
  return request.send_once(client_, deadline);
}

TopicConfig Admin::get_topic_config(const std::string& name) {
  check_topic_name(name);
  TopicConfig config;
  retry_request({Operation::describe_configs, "read the settings of the topic " + name}, name,
                [&](const Deadline& deadline) {
                  const KafkaError error = read_config(RD_KAFKA_RESOURCE_TOPIC, name, config, deadline);
                  return new_topics_.contains(name) ? make_retriable(error) : error;
                });
  return config;
}

void Admin::alter_config(const std::string& name, const TopicConfig& changes) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name.c_str())};
  for (const auto& [property, value] : changes) {
    const ErrorObject error{rd_kafka_ConfigResource_add_incremental_config(
        resource.get(), property.c_str(), RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, value.c_str())};
    LAYBY_ASSERT(error == nullptr);
  }
  send_request(
      name, {{Operation::alter_configs, "alter the settings of the topic " + name},
             [&](Options* options, rd_kafka_queue_t* result_queue) {
               rd_kafka_ConfigResource_t* resources = resource.get();
               rd_kafka_IncrementalAlterConfigs(client_.get(), &resources, 1, options, result_queue);
             },
             [](rd_kafka_event_t* event) {
               const auto* result = get_items(rd_kafka_IncrementalAlterConfigs_result_resources, event).front();
               return KafkaError{rd_kafka_ConfigResource_error(result), rd_kafka_ConfigResource_error_string(result)};
             },
             slow_request_timeout});
}

Request Admin::make_list_offsets_request(const Offsets& specs, Isolation isolation, Offsets& offsets) {
  const TopicPartition& first = specs.begin()->first;
  return {{Operation::describe, specs.size() > 1
                                    ? "list the offsets of " + first.topic
                                    : std::format("list the offsets of {} [{}]", first.topic, first.partition)},
          [this, &specs, isolation](Options* options, rd_kafka_queue_t* result_queue) {
            rd_kafka_AdminOptions_set_isolation_level(options, isolation == Isolation::committed
                                                                   ? RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
                                                                   : RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED);
            rd_kafka_ListOffsets(client_.get(), make_partition_list(specs).get(), options, result_queue);
          },
          [&specs, &offsets](rd_kafka_event_t* event) {
            for (const auto* info : get_items(rd_kafka_ListOffsets_result_infos, event)) {
              const auto& result = *rd_kafka_ListOffsetsResultInfo_topic_partition(info);
              if (KafkaError error{result.err}) return error;
              const TopicPartition partition{result.topic, result.partition};
              // librdkafka reports no error when a leader does not respond: it only leaves the offset unset.
              const Offset min_valid_offset = specs.at(partition) >= 0 ? -1 : 0;
              if (result.offset < min_valid_offset)
                return KafkaError{RD_KAFKA_RESP_ERR__TRANSPORT, "the partition's leader does not respond"};
              offsets[partition] = result.offset;
            }
            return KafkaError{};
          }};
}

Offsets Admin::list_offsets(const std::string& topic, std::span<const Partition> partitions, std::int64_t spec,
                            Isolation isolation) {
  if (partitions.empty()) return {};
  Offsets specs;
  for (const Partition number : partitions) specs[{topic, number}] = spec;
  Offsets offsets;
  Request request = make_list_offsets_request(specs, isolation, offsets);
  if (spec >= 0) request.attempt_timeout = slow_request_timeout;
  send_to_leaders(topic, partitions, request);
  return offsets;
}

void Admin::delete_records_below(const TopicPartition& partition, Offset offset) {
  const OperationContext context{
      Operation::remove, std::format("trim {} [{}] to offset {}", partition.topic, partition.partition, offset)};
  // Kafka interprets -1 as the high watermark.
  if (offset < 0) client_.get_cluster().throw_error(context, KafkaError{RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE});
  const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> records{
      rd_kafka_DeleteRecords_new(make_partition_list({{partition, offset}}).get())};
  send_to_leaders(partition.topic, {&partition.partition, 1},
                  {context,
                   [&](Options* options, rd_kafka_queue_t* result_queue) {
                     rd_kafka_DeleteRecords_t* element = records.get();
                     rd_kafka_DeleteRecords(client_.get(), &element, 1, options, result_queue);
                   },
                   [](rd_kafka_event_t* event) {
                     Offsets starts;
                     return collect_offsets(rd_kafka_DeleteRecords_result_offsets(event), starts);
                   },
                   slow_request_timeout});
}

}  // namespace layby::broker::kafka
