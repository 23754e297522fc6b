#pragma once

#include <cstddef>

#include "layby/error.hpp"

namespace layby::broker::kafka {

/// An invalid Kafka setting. A caller that read it from a file can map the index to a line.
class SettingError : public ConfigError {
 public:
  SettingError(const char* message, std::size_t index) : ConfigError(message), index_(index) {}

  /// The setting's index in the KafkaSettings.
  [[nodiscard]] std::size_t get_index() const { return index_; }

 private:
  std::size_t index_;
};

}  // namespace layby::broker::kafka
