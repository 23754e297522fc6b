#pragma once

#include <string>
#include <vector>

#include "broker/backend.hpp"

namespace layby::broker {

/// A backend that can enumerate its topics.
class TopicCatalog {
 public:
  virtual ~TopicCatalog() = default;

  /// The names of the topics that the user may describe.
  virtual std::vector<std::string> list_topics() = 0;
};

/// Empty unless `backend` is a TopicCatalog.
inline std::vector<std::string> list_topics(Backend& backend) {
  auto* catalog = dynamic_cast<TopicCatalog*>(&backend);
  return catalog != nullptr ? catalog->list_topics() : std::vector<std::string>{};
}

}  // namespace layby::broker
