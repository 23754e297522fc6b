#include "broker/kafka/group_client.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "broker/validation.hpp"
#include "core/text.hpp"

namespace layby::broker::kafka {
namespace {

KafkaError collect_group_offsets(const rd_kafka_group_result_t* group, Offsets& offsets) {
  const KafkaError error{rd_kafka_group_result_error(group)};
  return error ? error : collect_offsets(rd_kafka_group_result_partitions(group), offsets);
}

// The metadata is "layby OFFSET WRITER PREFIX". It includes the offset, so a tool that changes only that invalidates
// it.
std::string make_metadata_prefix(Offset offset) { return std::format("layby {} ", offset); }

void set_metadata(rd_kafka_topic_partition_t& element, std::string_view text) {
  rd_kafka_mem_free(nullptr, element.metadata);
  element.metadata = text.empty() ? nullptr : rd_kafka_mem_malloc(nullptr, text.size());
  element.metadata_size = text.copy(static_cast<char*>(element.metadata), text.size());
}

std::string_view get_metadata(const rd_kafka_topic_partition_t& element) {
  return {static_cast<const char*>(element.metadata), element.metadata_size};
}

void set_writer_metadata(rd_kafka_topic_partition_list_t& list, const std::string& writer, const std::string& prefix) {
  for (rd_kafka_topic_partition_t& element : std::span(list.elems, list.cnt)) {
    set_metadata(element, std::format("{}{} {}", make_metadata_prefix(element.offset), writer, prefix));
  }
}

std::string parse_writer(const rd_kafka_topic_partition_t& element, const std::string& group,
                         const std::string& prefix) {
  std::string_view text = get_metadata(element);
  const std::string start = make_metadata_prefix(element.offset);
  if (!text.starts_with(start)) return {};
  text.remove_prefix(start.size());
  const std::string_view writer = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(writer.size() + 1, text.size()));
  if (text.empty() || text == prefix) return std::string{writer};
  throw IntegrityError(core::escape_control_chars(std::format(
      "the group {0} follows a subscription with the prefix {1}, and this process has the prefix {2}, so it would "
      "skip the records held there. Use prefix={1}; or, for a separate installation, use another group",
      group, text, prefix)));
}

}  // namespace

GroupOffsets GroupClient::fetch_offsets(const std::string& group, std::span<const TopicPartition> partitions,
                                        const std::string& prefix) {
  check_id("group", group);
  if (partitions.empty()) return {};
  Offsets requested;
  for (const TopicPartition& partition : partitions) requested[partition] = RD_KAFKA_OFFSET_INVALID;
  const Owned<rd_kafka_ListConsumerGroupOffsets_t, rd_kafka_ListConsumerGroupOffsets_destroy> query{
      rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), make_partition_list(requested).get())};
  GroupOffsets group_offsets;
  send_request(
      {Operation::describe, "read the offsets of the group " + group}, group,
      [&](rd_kafka_t* handle, Options* options, rd_kafka_queue_t* result_queue) {
        rd_kafka_ListConsumerGroupOffsets_t* requests = query.get();
        rd_kafka_ListConsumerGroupOffsets(handle, &requests, 1, options, result_queue);
      },
      [&](rd_kafka_event_t* event) {
        const auto* result = get_items(rd_kafka_ListConsumerGroupOffsets_result_groups, event).front();
        Offsets stored;
        if (KafkaError error = collect_group_offsets(result, stored)) return error;
        const rd_kafka_topic_partition_list_t* list = rd_kafka_group_result_partitions(result);
        for (int i = 0; list != nullptr && i < list->cnt; ++i) {
          const rd_kafka_topic_partition_t& element = list->elems[i];
          if (element.offset >= 0)
            group_offsets[{element.topic, element.partition}] = {element.offset, parse_writer(element, group, prefix)};
        }
        return KafkaError{};
      });
  return group_offsets;
}

void GroupClient::commit_offsets(const std::string& group, const Offsets& offsets, const std::string& writer,
                                 const std::string& prefix) {
  check_id("group", group);
  if (offsets.empty()) return;
  const PartitionList list = make_partition_list(offsets);
  set_writer_metadata(*list, writer, prefix);
  if (const KafkaError error = try_commit(group, *list))
    cluster_->throw_error({Operation::read, "commit the offsets of the group " + group}, error);
}

KafkaError GroupClient::try_commit(const std::string& group, const rd_kafka_topic_partition_list_t& list) {
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy> commit{
      rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), &list)};
  KafkaError result;
  send_request(
      {Operation::read, "commit the offsets of the group " + group}, group,
      [&](rd_kafka_t* handle, Options* options, rd_kafka_queue_t* result_queue) {
        rd_kafka_AlterConsumerGroupOffsets_t* requests = commit.get();
        rd_kafka_AlterConsumerGroupOffsets(handle, &requests, 1, options, result_queue);
      },
      [&](rd_kafka_event_t* event) {
        Offsets stored;
        result =
            collect_group_offsets(get_items(rd_kafka_AlterConsumerGroupOffsets_result_groups, event).front(), stored);
        return result.is_retriable() ? result : KafkaError{};
      });
  return result;
}

std::optional<int> GroupClient::find_member_count(const std::string& group) {
  check_id("group", group);
  std::optional<int> member_count;
  send_request(
      {Operation::describe, "describe the group " + group}, group,
      [&](rd_kafka_t* handle, Options* options, rd_kafka_queue_t* result_queue) {
        const char* name = group.c_str();
        rd_kafka_DescribeConsumerGroups(handle, &name, 1, options, result_queue);
      },
      [&](rd_kafka_event_t* event) {
        const auto* description = get_items(rd_kafka_DescribeConsumerGroups_result_groups, event).front();
        const KafkaError error{rd_kafka_ConsumerGroupDescription_error(description)};
        // Kafka 4 does not describe a group whose members read a topic that this user may not describe.
        const bool is_denied = error.code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
        member_count = is_denied ? 1 : static_cast<int>(rd_kafka_ConsumerGroupDescription_member_count(description));
        const bool is_missing =
            error.code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND ||
            (!error && rd_kafka_ConsumerGroupDescription_state(description) == RD_KAFKA_CONSUMER_GROUP_STATE_DEAD);
        if (is_missing) member_count.reset();
        return is_denied || is_missing ? KafkaError{} : error;
      });
  return member_count;
}

bool GroupClient::probe_members(const std::string& group) {
  bool has_offsets = false;
  if (const PartitionList list = fetch_all_offsets(group)) {
    std::set<std::string_view> probed_topics;
    for (const rd_kafka_topic_partition_t& offset : std::span(list->elems, list->cnt)) {
      if (offset.offset < 0 || !probed_topics.insert(offset.topic).second) continue;
      has_offsets = true;
      if (const auto has_members = probe_with_commit(group, offset)) return *has_members;
    }
  }
  if (!has_offsets && !is_listed(group)) return false;
  // Another process may have created it as a consumer group meanwhile.
  if (const auto member_count = find_member_count(group)) return *member_count > 0;
  throw RefusedError(core::escape_control_chars(std::format(
      "cannot determine whether the Streams-protocol or share group {} has members with sasl.mechanism={}; stop its "
      "members and delete it, use another group, or log in with PLAIN, SCRAM or a client certificate",
      group, cluster_->get_settings().get("sasl.mechanisms"))));
}

PartitionList GroupClient::fetch_all_offsets(const std::string& group) {
  const Owned<rd_kafka_ListConsumerGroupOffsets_t, rd_kafka_ListConsumerGroupOffsets_destroy> query{
      rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), nullptr)};
  PartitionList offsets;
  send_request(
      {Operation::describe, "read the offsets of the group " + group}, group,
      [&](rd_kafka_t* handle, Options* options, rd_kafka_queue_t* result_queue) {
        rd_kafka_ListConsumerGroupOffsets_t* queries = query.get();
        rd_kafka_ListConsumerGroupOffsets(handle, &queries, 1, options, result_queue);
      },
      [&](rd_kafka_event_t* event) {
        const auto* result = get_items(rd_kafka_ListConsumerGroupOffsets_result_groups, event).front();
        const rd_kafka_topic_partition_list_t* list = rd_kafka_group_result_partitions(result);
        if (list != nullptr) offsets.reset(rd_kafka_topic_partition_list_copy(list));
        return KafkaError{rd_kafka_group_result_error(result)};
      });
  return offsets;
}

// The coordinator rejects a commit from outside a group that has members before it checks the size of the metadata.
// With oversized metadata the commit therefore stores nothing, and its error shows whether there are members.
std::optional<bool> GroupClient::probe_with_commit(const std::string& group, const rd_kafka_topic_partition_t& offset) {
  constexpr std::size_t max_string_length = 32'767;
  if (!can_probe_) return std::nullopt;
  const PartitionList list = make_partition_list({{{offset.topic, offset.partition}, offset.offset}});
  set_metadata(list->elems[0], std::string(max_string_length, ' '));
  const KafkaError result = try_commit(group, *list);
  if (result.code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID) return true;
  if (result.code == RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE) return false;
  if (result.code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) {
    cluster_->throw_error({Operation::read, "commit the offsets of the group " + group}, result);
  }
  if (!result) {
    can_probe_ = false;
    set_metadata(list->elems[0], get_metadata(offset));
    try_commit(group, *list);
  }
  return std::nullopt;
}

// rd_kafka_ListConsumerGroups omits Streams-protocol and share groups.
bool GroupClient::is_listed(const std::string& group) {
  bool is_listed = false;
  cluster_->retry({Operation::describe, "describe the group " + group}, [&](const Deadline& deadline) {
    const rd_kafka_group_list* list = nullptr;
    const KafkaError error{rd_kafka_list_groups(get_client(group)->get(), group.c_str(), &list,
                                                deadline.limit_to(base_timeout / 2).get_remaining_ms())};
    const Owned<const rd_kafka_group_list, rd_kafka_group_list_destroy> owner{list};
    is_listed = list != nullptr && list->group_cnt > 0;
    return is_listed ? KafkaError{} : error;
  });
  return is_listed;
}

void GroupClient::send_request(const OperationContext& context, const std::string& group, const Send& send,
                               const std::function<KafkaError(rd_kafka_event_t*)>& read) {
  cluster_->retry(context, [&](const Deadline& deadline) {
    const std::shared_ptr<Client> client = get_client(group);
    const Request request{context, std::bind_front(send, client->get()), read};
    KafkaError error = request.send_once(*client, deadline);
    const core::Lock lock{mutex_};
    if (error.is_retriable() && client_ == client) client_.reset();
    return error;
  });
}

std::shared_ptr<Client> GroupClient::get_client(const std::string& group) {
  const core::Lock lock{mutex_};
  if (!client_) {
    // Any group.id works, but this is one that the user may describe.
    const ClientProfile profile{.type = RD_KAFKA_CONSUMER,
                                .overrides = {{"group.id", group},
                                              {"enable.auto.commit", "false"},
                                              {"socket.timeout.ms", std::to_string(base_timeout.count())}}};
    client_ = std::make_shared<Client>(cluster_, profile, Client::Hooks{});
  }
  return client_;
}

}  // namespace layby::broker::kafka
