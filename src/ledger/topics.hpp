#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"
#include "layby/ledger.hpp"

namespace layby::ledger {

/// The topic, role and group names of one subscription. `names` is the broker's.
class Topics {
 public:
  Topics(const Names& names, const SubscriptionId& id)
      : prefix_(names.prefix), qualified_name_(id.service + "." + id.name) {}

  [[nodiscard]] std::string ledger() const { return make_name("ledger"); }
  [[nodiscard]] std::string held() const { return make_name("held"); }
  [[nodiscard]] std::string archive() const { return make_name("archive"); }
  [[nodiscard]] std::string commands() const { return make_name("commands"); }
  [[nodiscard]] std::string parcels() const { return make_name("parcels"); }
  [[nodiscard]] std::string nodes() const { return make_name("nodes"); }
  /// Only a subscription with an external ledger has this topic, so it is not among the specs.
  [[nodiscard]] std::string published() const { return make_name("published"); }

  /// The common prefix of its topics and roles.
  [[nodiscard]] std::string name_prefix() const { return make_name(""); }
  [[nodiscard]] std::string shard_role(Partition shard) const { return make_name(std::to_string(shard)); }
  /// The process that writes the manifest holds this role while it does.
  [[nodiscard]] std::string setup_role() const { return make_name("setup"); }
  /// It has no prefix, so that a node with a wrong prefix finds this group and is refused.
  [[nodiscard]] const std::string& default_group() const { return qualified_name_; }

  /// The ledger comes first.
  [[nodiscard]] std::vector<broker::TopicSpec> make_specs(int shards) const {
    return {{.name = ledger(), .partition_count = shards, .compacted = true},
            {.name = held(), .partition_count = shards, .compacted = true},
            {.name = archive(), .compacted = true},
            {.name = commands(), .compacted = true, .retention = std::chrono::days{30}},
            {.name = parcels(), .compacted = true, .retention = std::chrono::days{1}},
            {.name = nodes(), .compacted = true, .retention = std::chrono::days{1}}};
  }

 private:
  [[nodiscard]] std::string make_name(std::string_view suffix) const {
    return prefix_ + "." + qualified_name_ + "." + std::string{suffix};
  }

  std::string prefix_;
  std::string qualified_name_;
};

/// The inverse of Topics::ledger.
inline std::optional<SubscriptionId> parse_ledger_topic(const Names& names, std::string_view topic) {
  if (!topic.starts_with(names.prefix + ".")) return std::nullopt;
  const std::string_view suffix = topic.substr(names.prefix.size() + 1);
  const std::string_view service = suffix.substr(0, suffix.find('.'));
  if (service == suffix) return std::nullopt;
  const std::string_view remainder = suffix.substr(service.size() + 1);
  const SubscriptionId id{std::string{service}, std::string{remainder.substr(0, remainder.find('.'))}};
  return Topics{names, id}.ledger() == topic ? std::optional{id} : std::nullopt;
}

/// The topic to which services publish for an ops context. It has one partition.
inline std::string get_ops_commands_topic(const Names& names, std::string_view context) {
  return names.prefix + "." + std::string{context} + ".commands";
}

}  // namespace layby::ledger
