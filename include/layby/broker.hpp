#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "layby/log.hpp"
#include "layby/names.hpp"
#include "layby/record.hpp"

namespace layby {

namespace broker {
class Backend;
}

/// A Kafka cluster or an embedded broker's file. Copies share one connection. Thread-safe.
class Broker {
 public:
  explicit Broker(std::shared_ptr<broker::Backend> backend) : backend_(std::move(backend)) {}

  /// Creates a topic with the broker's default retention. Returns false if it exists.
  bool create_topic(const std::string& name, int partitions) const;  // NOLINT(modernize-use-nodiscard)

  /// Appends the records in order and returns once the broker has acknowledged all of them. Throws BrokerError.
  void produce(std::span<const Record> records) const;

  [[nodiscard]] const Names& names() const;

  /// Internal to layby.
  [[nodiscard]] const std::shared_ptr<broker::Backend>& backend() const { return backend_; }

 private:
  std::shared_ptr<broker::Backend> backend_;
};

/// librdkafka properties. If a name is repeated, its last value applies.
using KafkaSettings = std::vector<std::pair<std::string, std::string>>;

/// Creates a Kafka client. Throws ConfigError for a setting that is unknown or would break one of layby's guarantees.
Broker kafka(const KafkaSettings& settings, LogSink log = log_to_stderr(), const Names& names = {});

/// Opens a durable broker in one SQLite file, which is created if it is missing. Processes on one machine can share it.
/// Throws FormatError if the file is not a layby data file or has a newer format. The file stores the `names` with
/// which a role was first acquired in it; other names cause a ConfigError.
Broker embedded(const std::filesystem::path& file, LogSink log = log_to_stderr(), const Names& names = {});

}  // namespace layby
