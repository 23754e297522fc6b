#include "layby/delivery.hpp"

#include <format>
#include <utility>
#include <vector>

#include "core/topic_id.hpp"

namespace layby {
namespace {

struct OwnedRecord : Origin {
  Record record;
  std::vector<HeaderView> headers;
};

}  // namespace

Delivery::Delivery(Record record, int attempt, std::string role, Term term) : attempt_(attempt) {
  auto owned = std::make_shared<OwnedRecord>();
  static_cast<Origin&>(*owned) = {
      .topic = record.topic, .partition = record.partition.value_or(0), .role = std::move(role), .term = term};
  owned->record = std::move(record);
  for (const Header& header : owned->record.headers) owned->headers.push_back({header.name, header.value});
  record_ = {.offset = owned->record.offset,
             .timestamp = owned->record.timestamp.value_or(Time{}),
             .key = owned->record.key,
             .value = owned->record.value,
             .headers = owned->headers};
  origin_ = std::move(owned);
}

std::optional<std::string_view> Delivery::header(std::string_view name) const {
  std::optional<std::string_view> value;
  for (const HeaderView& header : record_.headers) {
    if (header.name == name) value = header.value;
  }
  return value;
}

std::string Delivery::id() const {
  return std::format("{}:{}:{}{}{}",
                     core::is_identified_by_name(origin_->topic_id) ? origin_->topic : origin_->topic_id, partition(),
                     offset(), origin_->correction.empty() ? "" : ":", origin_->correction);
}

}  // namespace layby
