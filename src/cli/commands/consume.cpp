#include <format>
#include <limits>
#include <memory>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <malloc.h>

#include "broker/backend.hpp"
#include "broker/partition_follower.hpp"
#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/io/record_line.hpp"
#include "cli/options/broker_options.hpp"
#include "cli/runtime/signals.hpp"
#include "core/auto_reset_event.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace layby::cli {
namespace {

using namespace std::chrono_literals;

struct ConsumeOptions {
  BrokerOptions broker;
  std::string topic;
  std::optional<std::string> separator;
  bool json = false;
  bool exit = false;
};

class RecordPrinter {
 public:
  explicit RecordPrinter(const ConsumeOptions& options) : options_(options) {}

  void print(const broker::Batch& batch, Partition partition, Offset end) {
    buffer_.clear();
    for (const RecordView& record : batch.records) {
      if (record.offset >= end) break;
      options_.json ? append_json(record, partition) : append_plain(record);
      buffer_ += '\n';
    }
    write_output(buffer_);
  }

 private:
  void append_json(const RecordView& record, Partition partition) {
    const std::string json = boost::json::serialize(core::to_json(record.copy(options_.topic, partition)));
    buffer_ += is_terminal_ ? escape_json_controls(json) : json;
  }

  void append_plain(const RecordView& record) {
    if (options_.separator && record.key) {
      append_bytes(*record.key);
      buffer_ += separator_;
    }
    append_bytes(record.value.value_or(""));
  }

  void append_bytes(std::string_view bytes) {
    is_terminal_ ? buffer_ += core::escape_control_chars(bytes) : buffer_ += bytes;
  }

  const ConsumeOptions& options_;
  std::string separator_ = unescape_separator(options_.separator.value_or(":"));
  bool is_terminal_ = is_output_terminal();
  std::string buffer_;
};

struct PartitionRead {
  Partition partition = 0;
  Offset end = 0;
  std::unique_ptr<broker::PartitionFollower> follower;
};

int run_consume(const ConsumeOptions& options, const CommandContext& context) {
  if (options.json && options.separator) throw ConfigError("give -K or --json, not both");
  // Otherwise malloc returns each batch's memory to the system, and the next batch causes page faults.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe): glibc locks
  mallopt(M_TRIM_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
  const Broker broker = options.broker.connect(context.log);
  broker::Backend& backend = *broker.backend();
  const auto topic = backend.find_topic(options.topic);
  if (!topic) {
    throw RefusedError(std::format("the topic {} does not exist at {}; check its name, or make it with layby produce",
                                   options.topic, backend.get_address()));
  }

  core::AutoResetEvent ready;
  const auto reader = backend.create_reader({.eager = true, .cursor_count = topic->partition_count});
  std::vector<PartitionRead> partition_reads;
  // Uses the high watermarks, so that --exit includes records committed behind an open transaction.
  for (const auto& [number, bounds] : backend.get_partition_bounds(
           options.topic, broker::make_partition_numbers(topic->partition_count), broker::Isolation::uncommitted)) {
    const broker::TopicPartition partition{options.topic, number};
    const Offset end = options.exit ? bounds.end : std::numeric_limits<Offset>::max();
    if (bounds.start < end)
      partition_reads.push_back(
          {number, end,
           std::make_unique<broker::PartitionFollower>(*reader, partition, bounds.start, [&] { ready.notify(); })});
  }

  const std::stop_token stop = get_signal_stop_token();
  RecordPrinter printer{options};
  while (!partition_reads.empty() && !stop.stop_requested()) {
    bool has_progress = false;
    for (PartitionRead& partition_read : partition_reads) {
      has_progress |= partition_read.follower->poll_batch(
          [&](const broker::Batch& batch) { printer.print(batch, partition_read.partition, partition_read.end); });
    }
    std::erase_if(partition_reads, [](const PartitionRead& partition_read) {
      return partition_read.follower->get_position() >= partition_read.end;
    });
    if (!has_progress && !ready.wait_for(broker::PartitionFollower::stall_timeout, stop) && options.exit &&
        !stop.stop_requested()) {
      throw BrokerError(
          std::format("reading {} stalled: the broker is down, or a transaction is still open", options.topic));
    }
  }
  if (options.exit && !partition_reads.empty()) throw Error(std::format("stopped before the end of {}", options.topic));
  return 0;
}

}  // namespace

void add_consume_command(Command& root) {
  const auto options = std::make_shared<ConsumeOptions>();
  Command& command = root.add_subcommand("consume", "Print a topic's committed records from the start, one a line");
  command.add_option("--topic", options->topic, "The topic to read").set_required();
  command.add_option("-K,--key-separator", options->separator, "Print each key, then this, before its value")
      .set_value_name("SEP");
  command.add_flag("--json", options->json, "Print whole records as JSON");
  command.add_flag("--exit", options->exit, "Stop at the topic's present end, instead of following it");
  options->broker.add_to(command);
  command.set_action([options](const CommandContext& context) { return run_consume(*options, context); });
}

}  // namespace layby::cli
