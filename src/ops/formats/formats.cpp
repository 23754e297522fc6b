// The names of a context's topics, and the keys of its log.
#include "ops/formats/formats.hpp"

#include <format>

#include "core/ids.hpp"
#include "core/millis.hpp"
#include "ledger/topics.hpp"

namespace layby::ops {

Topics::Topics(const Names& names, std::string_view context)
    : commands{ledger::get_ops_commands_topic(names, context)},
      log{std::format("{}.{}.log", names.prefix, context)},
      role(std::format("{}.{}.leader", names.prefix, context)) {
  core::check_name("context", context);
}

std::vector<broker::TopicSpec> Topics::get_specs() const {
  return {{.name = log.topic, .compacted = true},
          {.name = commands.topic, .compacted = true, .retention = std::chrono::days{30}}};
}

std::string get_log_key(const ShardId& shard) {
  return std::format("{}{}/{}/{}", shard_prefix, shard.subscription.text(), shard.ledger, shard.shard);
}

std::string get_log_key(const JobPart& part) { return std::format("{}{}/{}", part_prefix, part.job, part.number); }

std::string get_log_key(const Bucket& bucket) {
  return std::format("{}{}/{}/{}", bucket_prefix, bucket.subscription.text(), bucket.step.count(),
                     core::to_millis(bucket.start));
}

}  // namespace layby::ops
