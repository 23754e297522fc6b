#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layby/ledger.hpp"
#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

struct RecordHeader : Object {
  Bytes name{};
  Bytes value{};

  void visit_fields(auto& visit) {
    visit("name", name);
    visit("value", value);
  }
};

/// The fields that `core::to_json` writes for a record.
struct RecordFields : Object {
  std::string topic{};
  Partition partition = 0;
  Offset offset = 0;
  std::int64_t timestamp_ms = 0;
  Bytes key{};
  /// GET /v1/archive omits these two.
  Omittable<Bytes> value{};
  Omittable<std::vector<RecordHeader>> headers{};

  void visit_fields(auto& visit) {
    visit("topic", topic);
    visit("partition", partition);
    visit("offset", offset);
    visit("timestamp", timestamp_ms);
    visit("key", key);
    visit("value", value);
    visit("headers", headers);
  }
};

struct HeldRecord : RecordFields {
  /// The size of the value before truncation.
  std::uint64_t value_bytes = 0;
  bool is_truncated = false;
  std::uint64_t index = 0;

  void visit_fields(auto& visit) {
    RecordFields::visit_fields(visit);
    visit("value_bytes", value_bytes);
    visit("cut", is_truncated);
    visit("index", index);
  }
};

/// GET /v1/entries/{entry}/held
struct HeldRecordPage : Object {
  std::vector<HeldRecord> records{};
  std::optional<std::uint64_t> next_index{};

  void visit_fields(auto& visit) {
    visit("records", records);
    visit("next", next_index);
  }
};

struct ArchivedRecord : RecordFields {
  std::uint64_t value_bytes = 0;
  SubscriptionId subscription{};
  std::string entry_id{};
  /// "skipped" or "replaced".
  std::string cause{};
  std::string operator_name{};
  std::string note{};
  std::string action_id{};
  std::string reason{};
  Omittable<std::string> key_text{};
  Timestamp archived_at{};

  void visit_fields(auto& visit) {
    RecordFields::visit_fields(visit);
    visit("value_bytes", value_bytes);
    visit("service", subscription.service);
    visit("subscription", subscription.name);
    visit("entry", entry_id);
    visit("cause", cause);
    visit("by", operator_name);
    visit("note", note);
    visit("action", action_id);
    visit("reason", reason);
    visit("key_text", key_text);
    visit("at", archived_at);
  }
};

/// GET /v1/archive and /v1/archive/records
struct ArchivePage : Object {
  std::vector<ArchivedRecord> items{};
  std::optional<std::string> next_cursor{};
  /// Only on the first page.
  Omittable<std::uint64_t> total_count{};
  /// The end offset of the archive topic, if the query selects exactly one subscription.
  Omittable<Offset> end_offset{};

  void visit_fields(auto& visit) {
    visit("records", items);
    visit("next", next_cursor);
    visit("total", total_count);
    visit("end", end_offset);
  }
};

}  // namespace layby::ops::responses
