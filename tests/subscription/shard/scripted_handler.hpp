#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "subscription/shard/shard_harness.hpp"

namespace layby::subscription {

using Values = std::vector<std::string>;

/// A handler that fails on selected values, and records its calls.
struct ScriptedHandler {
  std::map<std::string, Verdict> failures;
  /// The verdict for every record, while set.
  std::optional<Verdict> outage;
  Values handled;
  std::map<std::string, int> calls;

  operator ShardHarness::HandlerFunction() {
    return [this](const Delivery& delivery) {
      const std::string value{delivery.value()};
      ++calls[value];
      if (outage) return *outage;
      if (failures.contains(value)) return failures.at(value);
      handled.push_back(value);
      return ok();
    };
  }
};

/// Each value's first letter is its key.
inline void produce(ShardHarness& harness, const Values& values) {
  for (const std::string& value : values) harness.produce(value.substr(0, 1), value);
}

/// One record for each of `count` keys, which are also the values.
inline void produce_keys(ShardHarness& harness, const std::string& prefix, int count) {
  for (int i = 0; i < count; ++i) harness.produce(prefix + std::to_string(i), prefix + std::to_string(i));
}

}  // namespace layby::subscription
