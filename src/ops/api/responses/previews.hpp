#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/json/value.hpp>

#include "layby/ledger.hpp"
#include "ledger/fields.hpp"
#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

/// See `layby::PartitionPreview`.
struct PreviewPartition : Object {
  std::string topic{};
  Partition partition = 0;
  Offset next_offset = 0;
  std::uint64_t unfinished_key_count = 0;
  std::optional<Offset> group_offset{};
  bool is_group_offset_foreign = false;
  std::optional<Offset> target_offset{};
  std::int64_t repeated_count = 0;
  std::int64_t passed_over_count = 0;
  std::uint64_t abandoned_key_count = 0;
  std::uint64_t parked_count = 0;
  std::uint64_t archived_count = 0;

  void visit_fields(auto& visit) {
    visit("topic", topic);
    visit("partition", partition);
    visit("next", next_offset);
    visit("unfinished", unfinished_key_count);
    visit("group", group_offset);
    visit("foreign", is_group_offset_foreign);
    visit("to", target_offset);
    visit("repeated", repeated_count);
    visit("passed_over", passed_over_count);
    visit("abandoned", abandoned_key_count);
    visit("parked", parked_count);
    visit("archived", archived_count);
  }
};

/// GET /v1/subscriptions/{service}/{subscription}/seek and /retirement
struct PreviewSummary : Object {
  SubscriptionId subscription{};
  std::string group{};
  std::optional<OpenEnum<Stage>> stage{};
  std::uint64_t parked_count = 0;
  std::uint64_t held_count = 0;
  std::vector<PreviewPartition> partitions{};
  std::vector<std::string> cautions{};
  std::optional<std::string> obstacle{};
  /// Clients send it back unchanged with the action. Null if there is an `obstacle`.
  boost::json::value previewed{};

  void visit_fields(auto& visit) {
    visit("service", subscription.service);
    visit("subscription", subscription.name);
    visit("group", group);
    visit("stage", stage);
    visit("parked", parked_count);
    visit("held", held_count);
    visit("partitions", partitions);
    visit("cautions", cautions);
    visit("obstacle", obstacle);
    visit("previewed", previewed);
  }
};

}  // namespace layby::ops::responses
