#include "subscription/outputs/output_topic.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "broker/inspector.hpp"
#include "broker/validation.hpp"

namespace layby::subscription {
namespace {

/// Throws DeniedError if the broker reports that this user may not write to the topic.
void check_write_access(broker::Backend& backend, const std::string& name) {
  broker::Inspector* inspector = broker::find_inspector(backend);
  const broker::Grant grant{.name = name, .operation = broker::Operation::write};
  if (inspector != nullptr && inspector->get_access_results({&grant, 1}).front() == broker::Access::denied) {
    throw broker::DeniedError(
        std::format("topic authorization failed: this user lacks the ACL {}", grant.format_acl()));
  }
}

}  // namespace

Verdict reject_output(const std::string& reason) { return reject("cannot emit: " + reason); }

std::optional<Verdict> OutputTopic::find_failure(const Record& record) const {
  if (!known || failure) return failure;
  if (record.partition >= partition_count) {
    return reject(std::format("cannot emit to partition {} of {}, which has {}", record.partition.value_or(0),
                              record.topic, partition_count));
  }
  // Kafka's limit also counts the framing of the record and of a batch around it.
  broker::TopicSettings strict = settings;
  strict.max_record_bytes -= std::min(strict.max_record_bytes, 128 + 10 * record.headers.size());
  try {
    broker::check_record_for_topic(record, strict);
    if (record.timestamp) broker::check_timestamp(record, settings, SystemClock{}.now());
  } catch (const RefusedError& error) {
    return reject_output(error.what());
  }
  return std::nullopt;
}

std::optional<Verdict> OutputTopic::find_unavailability(const Record& record) const {
  // Without a partition, the producer's configurable partitioner may choose any.
  const auto partition =
      record.partition ? unavailable_partitions.find(*record.partition) : unavailable_partitions.begin();
  if (partition == unavailable_partitions.end()) return std::nullopt;
  return unavailable(
      std::format("cannot emit to {}: partition {} {}", record.topic, partition->first, partition->second));
}

OutputTopic check_partition_health(broker::Backend& backend, const std::string& name, OutputTopic topic) {
  broker::PartitionHealth* health = broker::get_partition_health(backend);
  if (health == nullptr || topic.partition_count == 0) return topic;
  try {
    if (auto partitions = health->find_unavailable_partitions(name))
      topic.unavailable_partitions = std::move(*partitions);
  } catch (const BrokerError&) {  // NOLINT(bugprone-empty-catch): the previous result stands
  }
  topic.health_checked_at = std::chrono::steady_clock::now();
  return topic;
}

OutputTopic fetch_output_topic(broker::Backend& backend, const std::string& name) {
  OutputTopic topic{.known = true};
  try {
    check_write_access(backend, name);
    if (const auto info = backend.find_topic(name)) {
      topic.partition_count = info->partition_count;
      topic.settings = backend.get_topic_settings(name);
    } else {
      topic.failure = retry(std::format("cannot emit to the topic '{}', which does not exist: create it", name));
    }
  } catch (const RefusedError& error) {
    topic.failure = reject_output(error.what());
  } catch (const Error&) {
    // A call that has succeeded is not repeated because a lookup failed. Its commit is validated by the broker anyway.
    topic.known = false;
  }
  topic = check_partition_health(backend, name, std::move(topic));
  topic.fetched_at = std::chrono::steady_clock::now();
  return topic;
}

}  // namespace layby::subscription
