#include <algorithm>
#include <cstddef>
#include <format>
#include <memory>
#include <optional>

#include "broker/partitioner.hpp"
#include "broker/validation.hpp"
#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/io/record_line.hpp"
#include "cli/io/spool.hpp"
#include "cli/io/text_file.hpp"
#include "cli/options/broker_options.hpp"
#include "core/logger.hpp"

namespace layby::cli {
namespace {

constexpr int default_partitions = 8;
constexpr std::size_t max_line_bytes = 64 * 1024 * 1024;

struct ProduceOptions {
  BrokerOptions broker;
  std::string topic;
  std::optional<int> partitions;
  std::optional<std::string> separator;
  bool json = false;
  std::filesystem::path file = "-";
};

/// Returns the size limits of the topic, or of a new topic if it does not exist.
broker::TopicSettings get_topic_limits(broker::Backend& backend, const std::optional<broker::TopicInfo>& topic,
                                       const ProduceOptions& options, const core::Logger& log) {
  if (!topic) return {.max_record_bytes = broker::safe_record_bytes};
  if (options.partitions && options.partitions != topic->partition_count) {
    throw ConfigError(std::format("the topic {} exists with {} partitions, not {}; leave out --partitions",
                                  options.topic, topic->partition_count, *options.partitions));
  }
  try {
    return backend.get_topic_settings(options.topic);
  } catch (const RefusedError& error) {
    // The Write ACL on a topic does not imply DescribeConfigs.
    log.warning("record sizes are not checked beforehand: {}", error.what());
    return {.max_record_bytes = max_line_bytes};
  }
}

struct SpooledInput {
  Spool spool;
  /// The highest partition that a record names.
  std::optional<Partition> max_partition;
  /// Records that name another partition than murmur2 chooses for their key.
  std::size_t mismatch_count = 0;
};

/// Partitioning such a record by its key could put it in another partition than the key's other records.
void check_partition(const Record& record, const broker::TopicInfo& topic) {
  if (record.partition < topic.partition_count) return;
  throw RefusedError(std::format(
      R"(partition={} is out of range [0, {}] for the topic {}; remove "partition" from every line to partition by key)",
      record.partition.value_or(0), topic.partition_count - 1, record.topic));
}

SpooledInput read_input(const ProduceOptions& options, const std::optional<broker::TopicInfo>& topic,
                        const broker::TopicSettings& limits, int partition_count) {
  const auto separator = options.separator ? std::optional{unescape_separator(*options.separator)} : std::nullopt;
  LineReader lines{options.file, max_line_bytes};
  SpooledInput input;
  try {
    while (const auto line = lines.read_line()) {
      if (line->find_first_not_of(" \t") == std::string_view::npos) continue;
      Record record = options.json ? parse_json_line(*line, options.topic)
                      : separator  ? parse_keyed_line(*line, *separator)
                                   : Record{.value = std::string{*line}};
      record.topic = options.topic;
      broker::check_record(record);
      broker::check_record_for_topic(record, limits);
      if (topic) check_partition(record, *topic);
      input.max_partition = std::max(input.max_partition, record.partition);
      if (record.key && record.partition &&
          record.partition != broker::get_key_partition(*record.key, partition_count)) {
        ++input.mismatch_count;
      }
      input.spool.append_record(record);
    }
  } catch (const Error& error) {
    throw Error(std::format("{}: {}. Nothing was stored", lines.get_location(), error.what()));
  }
  return input;
}

int run_produce(const ProduceOptions& options, const CommandContext& context) {
  if (options.json && options.separator) throw ConfigError("give -K or --json, not both");
  const broker::TopicSpec spec{.name = options.topic,
                               .partition_count = options.partitions.value_or(default_partitions)};
  broker::check_topic_spec(spec);
  const core::Logger log{context.log};
  const Broker broker = options.broker.connect(context.log);
  const auto topic = broker.backend()->find_topic(options.topic);
  const int partition_count = topic ? topic->partition_count : spec.partition_count;
  SpooledInput input =
      read_input(options, topic, get_topic_limits(*broker.backend(), topic, options, log), partition_count);
  // A new topic has no records to overtake, but later records of a key would overtake input that keeps the partitions
  // of another partition count.
  const bool keep_partitions = topic || input.max_partition == partition_count - 1;
  if (keep_partitions && input.mismatch_count > 0) {
    log.warning("lines that keep a partition other than the one that murmur2 chooses for their key: {}",
                input.mismatch_count);
  } else if (!keep_partitions && input.max_partition) {
    log.info("partitioning by key: the input's highest partition is {}, and the new topic has {} partitions",
             *input.max_partition, partition_count);
  }

  if (broker.backend()->create_topic(spec))
    log.info("created the topic {}; partitions: {}", spec.name, spec.partition_count);
  std::size_t stored_count = 0;
  input.spool.drain(options.topic, keep_partitions, [&](std::span<const Record> records) {
    try {
      broker.produce(records);
    } catch (const BrokerError& error) {
      throw Error(std::format("{}. The first {} records were stored, and some of the next {} may be", error.what(),
                              stored_count, records.size()));
    }
    stored_count += records.size();
  });
  print_line(std::format("stored {} {} in {}", stored_count, stored_count == 1 ? "record" : "records", options.topic));
  return 0;
}

}  // namespace

void add_produce_command(Command& root) {
  const auto options = std::make_shared<ProduceOptions>();
  Command& command =
      root.add_subcommand("produce", "Store each line of the input as a record, or none if a line is bad");
  command.add_option("--topic", options->topic, "The topic to write to, made if it is missing").set_required();
  command.add_option("--partitions", options->partitions, "How many partitions a new topic gets").default_text =
      std::to_string(default_partitions);
  command.add_option("-K,--key-separator", options->separator, "Each line is a key, this, and a value")
      .set_value_name("SEP");
  command.add_flag("--json", options->json, R"(Each line is {"key": ..., "value": ..., "headers": [...]})");
  command.add_positional("FILE", options->file, "The input, or - for standard input");
  options->broker.add_to(command);
  command.set_action([options](const CommandContext& context) { return run_produce(*options, context); });
}

}  // namespace layby::cli
