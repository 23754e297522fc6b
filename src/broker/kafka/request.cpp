#include "broker/kafka/request.hpp"

#include "broker/validation.hpp"

namespace layby::broker::kafka {

KafkaError Request::send_once(const Client& client, const Deadline& deadline) const {
  const Deadline attempt_deadline = deadline.limit_to(attempt_timeout);
  const Owned<Options, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), attempt_deadline.get_remaining_ms(), nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), attempt_deadline.get_remaining_ms(), nullptr, 0);
  const Queue result_queue{rd_kafka_queue_new(client.get())};
  send(options.get(), result_queue.get());
  while (!attempt_deadline.has_expired()) {
    if (const Event event{rd_kafka_queue_poll(result_queue.get(), 100)}) {
      const KafkaError error{rd_kafka_event_error(event.get()), rd_kafka_event_error_string(event.get())};
      return error ? error : read(event.get());
    }
    client.get_cluster().check_login(context);
  }
  return KafkaError{RD_KAFKA_RESP_ERR__TIMED_OUT};
}

PartitionList make_partition_list(const Offsets& offsets) {
  PartitionList list{rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size()))};
  for (const auto& [partition, offset] : offsets) {
    check_topic_name(partition.topic);
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.partition)->offset = offset;
  }
  return list;
}

KafkaError collect_offsets(const rd_kafka_topic_partition_list_t* list, Offsets& offsets) {
  for (int i = 0; list != nullptr && i < list->cnt; ++i) {
    const rd_kafka_topic_partition_t& element = list->elems[i];
    if (KafkaError error{element.err}) return error;
    offsets[{element.topic, element.partition}] = element.offset;
  }
  return {};
}

}  // namespace layby::broker::kafka
