#include "broker/kafka/producer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <tuple>
#include <utility>

#include "broker/validation.hpp"

namespace layby::broker::kafka {
namespace {

ClientProfile make_producer_profile(const KafkaSettings& overrides) {
  ClientProfile profile{.type = RD_KAFKA_PRODUCER,
                        .defaults =
                            {// The broker's size limit is on a batch, which librdkafka never splits.
                             {"batch.size", "262144"},
                             // Batches a slice while it is being enqueued. The flush then ends the delay.
                             {"linger.ms", "5"},
                             // Otherwise a burst of records without keys would all go to one shard.
                             {"sticky.partitioning.linger.ms", "0"},
                             // As in Kafka's Java producer. Records for layby's own topics always name their partition.
                             {"partitioner", "murmur2_random"},
                             {"queue.buffering.max.messages", "0"}},
                        .overrides = {{"enable.idempotence", "true"},
                                      // The broker's default socket.request.max.bytes.
                                      {"message.max.bytes", "104857600"}}};
  profile.overrides.insert(profile.overrides.end(), overrides.begin(), overrides.end());
  return profile;
}

/// The integer part of the client's effective value of `name`.
int get_int_setting(const Client& client, const char* name) {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(client.get()), name, text.data(), &size);
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Returns how many of `records` to send together: up to 8 MiB, and about one batch per explicit partition. Once a few
/// of a partition's records are in flight, librdkafka holds back the rest and busy-waits.
std::size_t get_slice_length(std::span<const Record> records, std::size_t batch_bytes) {
  constexpr std::size_t slice_bytes = 8 * 1024 * 1024;
  constexpr std::size_t min_records_per_partition = 5;
  constexpr std::size_t memory_overhead = 200;
  constexpr std::size_t wire_overhead = 20;
  struct PartitionUsage {
    std::size_t records = 0;
    std::size_t bytes = 0;
  };
  std::map<std::pair<Partition, std::string_view>, PartitionUsage> usage_by_partition;
  std::size_t length = 0;
  for (std::size_t bytes = 0; length < records.size() && bytes < slice_bytes; ++length) {
    const Record& record = records[length];
    const std::size_t size = get_record_bytes(record);
    bytes += size + memory_overhead;
    if (!record.partition) continue;
    PartitionUsage& usage = usage_by_partition[{*record.partition, record.topic}];
    usage = {usage.records + 1, usage.bytes + size + wire_overhead};
    if (usage.records > min_records_per_partition && usage.bytes > batch_bytes) break;
  }
  return length;
}

/// Returns how many of `records`, at least one, to send together so that no batch exceeds its topic's limit. Kafka
/// applies that limit to a batch, and librdkafka has one `batch_bytes` for all topics.
std::size_t count_within_limits(std::span<const Record> records, std::size_t batch_bytes, const BatchLimits& limits) {
  // Upper bounds on the framing of a record and of a header.
  constexpr std::size_t record_overhead = 36;
  constexpr std::size_t header_overhead = 10;
  struct TopicUsage {
    std::size_t max_bytes = 0;
    std::size_t bytes = 0;
  };
  std::map<std::string_view, TopicUsage> topics;
  for (std::size_t index = 0; index < records.size(); ++index) {
    const Record& record = records[index];
    const auto [entry, inserted] = topics.try_emplace(record.topic);
    TopicUsage& usage = entry->second;
    if (inserted) usage.max_bytes = limits.get_max_bytes(record.topic);
    if (usage.max_bytes >= batch_bytes) continue;
    usage.bytes += get_record_bytes(record) + record_overhead + header_overhead * record.headers.size();
    if (!inserted && usage.bytes > usage.max_bytes) return index;
  }
  return records.size();
}

/// A fatal error purges the queue, and those records report only that they were purged.
KafkaError prefer_fatal_error(const KafkaError& error, rd_kafka_t* handle) {
  std::array<char, 512> error_text{};
  const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(handle, error_text.data(), error_text.size());
  return fatal != RD_KAFKA_RESP_ERR_NO_ERROR ? KafkaError{fatal, error_text.data()} : error;
}

char* get_data(const std::optional<std::string>& bytes) { return bytes ? const_cast<char*>(bytes->data()) : nullptr; }
std::size_t get_size(const std::optional<std::string>& bytes) { return bytes ? bytes->size() : 0; }

}  // namespace

Producer::Producer(std::shared_ptr<Cluster> cluster, const KafkaSettings& overrides, Client::Hooks hooks)
    : client_(std::move(cluster), make_producer_profile(overrides),
              {.on_delivery = [this](const rd_kafka_message_t& message) { handle_delivery_report(message); },
               .on_log = std::move(hooks.on_log),
               .on_unanswered = std::move(hooks.on_unanswered)}),
      batch_bytes_(get_int_setting(client_, "batch.size")),
      linger_ms_(get_int_setting(client_, "linger.ms")) {}

// librdkafka frees a transaction's state before its connections stop, and frees it again if they then read an error.
// The purge returns once no record is in flight.
Producer::~Producer() {
  if (rd_kafka_outq_len(client_.get()) > 0)
    rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
}

Producer::Result Producer::send(std::span<const Record> records, const std::function<Deadline()>& get_deadline) {
  for (const Record& record : records) check_record(record);
  Result result{.offsets = std::vector<Offset>(records.size())};
  for (std::size_t sent_count = 0; sent_count < records.size();) {
    auto slice = records.subspan(sent_count, get_slice_length(records.subspan(sent_count), batch_bytes_));
    slice = slice.first(count_within_limits(slice, batch_bytes_, client_.get_cluster().get_batch_limits()));
    PendingSlice pending{.offsets = std::span{result.offsets}.subspan(sent_count, slice.size()),
                         .pending_count = slice.size()};
    send_slice(slice, pending, get_deadline());
    if (pending.error)
      return {.error = prefer_fatal_error(pending.error, client_.get()), .topic = slice[pending.failed_index].topic};
    sent_count += slice.size();
  }
  client_.get_cluster().record_success();
  return result;
}

void Producer::send_slice(std::span<const Record> records, PendingSlice& pending, const Deadline& deadline) {
  // The lock delays delivery reports until the slice is registered.
  core::Lock lock{mutex_};
  const std::uintptr_t first_record_id = std::exchange(next_record_id_, next_record_id_ + records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    pending.error = enqueue(records[i], first_record_id + i);
    if (pending.error) {
      pending.failed_index = i;
      return;
    }
  }
  const auto entry = slices_by_last_id_.emplace(next_record_id_ - 1, &pending).first;
  lock.unlock();
  rd_kafka_flush(client_.get(), std::min(linger_ms_, deadline.get_remaining_ms()));
  lock.lock();
  if (!slice_completed_.wait_until(lock, deadline.get_time_point(),
                                   [&] { return pending.pending_count == 0 || pending.error; })) {
    pending.error = KafkaError{RD_KAFKA_RESP_ERR__MSG_TIMED_OUT};
  }
  slices_by_last_id_.erase(entry);
}

KafkaError Producer::enqueue(const Record& record, std::uintptr_t record_id) const {
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers;
  if (!record.headers.empty()) headers.reset(rd_kafka_headers_new(record.headers.size()));
  for (const Header& header : record.headers) {
    rd_kafka_header_add(headers.get(), header.name.data(), std::ssize(header.name), get_data(header.value),
                        static_cast<ssize_t>(get_size(header.value)));
  }
  const auto fields = std::to_array<rd_kafka_vu_t>({
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = record.topic.c_str()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = record.partition.value_or(RD_KAFKA_PARTITION_UA)}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {get_data(record.key), get_size(record.key)}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {get_data(record.value), get_size(record.value)}}},
      {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp.value_or(Time{}).time_since_epoch().count()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = std::bit_cast<void*>(record_id)}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
  });
  const ErrorObject error{rd_kafka_produceva(client_.get(), fields.data(), fields.size())};
  if (!error) std::ignore = headers.release();
  return KafkaError{error.get()};
}

void Producer::handle_delivery_report(const rd_kafka_message_t& message) {
  const auto record_id = std::bit_cast<std::uintptr_t>(message._private);
  const core::Lock lock{mutex_};
  const auto entry = slices_by_last_id_.lower_bound(record_id);
  if (entry == slices_by_last_id_.end()) return;
  PendingSlice& pending = *entry->second;
  const std::size_t from_last = entry->first - record_id;
  if (from_last >= pending.offsets.size() || pending.error) return;

  const std::size_t index = pending.offsets.size() - 1 - from_last;
  pending.offsets[index] = message.offset;
  if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    pending.error = KafkaError{message.err};
    pending.failed_index = index;
  }
  if (--pending.pending_count == 0 || pending.error) slice_completed_.notify_all();
}

}  // namespace layby::broker::kafka
