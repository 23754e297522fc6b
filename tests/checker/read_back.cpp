#include "checker/read_back.hpp"

#include <algorithm>
#include <format>
#include <sstream>

#include <boost/container_hash/hash.hpp>
#include <boost/json/parse.hpp>

#include "broker/scan.hpp"
#include "core/json.hpp"
#include "ledger/chunks.hpp"
#include "ledger/topics.hpp"

namespace layby::checker {
namespace {

namespace json = boost::json;

std::string get_string(const json::value& object, std::string_view name) {
  return std::string{object.at(name).as_string()};
}

template <class Number>
Number get_number(const json::value& object, std::string_view name) {
  return object.at(name).to_number<Number>();
}

/// `name` is SHARD/NUMBER/INDEX/ACTION.
ArchivedCopy parse_archived(const History& history, std::string_view name, std::string_view bytes) {
  const json::value archived = json::parse(bytes);
  const json::value& stored = archived.at("record");
  Record record{.key = core::get_bytes(stored.as_object(), "key"),
                .value = core::get_bytes(stored.as_object(), "value")};
  for (const json::value& header : stored.at("headers").as_array()) {
    record.headers.push_back(
        {*core::get_bytes(header.as_object(), "name"), core::get_bytes(header.as_object(), "value")});
  }
  const std::size_t slot = name.find('/') + 1;
  return {.position = get_position(history, get_string(stored, "topic"), get_number<Partition>(stored, "partition"),
                                   get_number<Offset>(stored, "offset")),
          .digest = compute_digest(record),
          .entry = get_string(archived, "id"),
          .index = ledger::parse_held_name(name.substr(slot, name.rfind('/') - slot)).index,
          .action = get_string(archived, "action"),
          .by = get_string(archived, "by"),
          .skipped = get_string(archived, "cause") == "skipped"};
}

EmittedRecord parse_emitted(const History& history, std::string_view value) {
  std::istringstream words{std::string{value}};
  std::string topic;
  Partition partition = 0;
  Offset offset = 0;
  Term term;
  words >> topic >> partition >> offset >> term.value;
  return {get_position(history, topic, partition, offset), term};
}

/// `visit` returns false in the middle of a chunked value, where a later read must not resume.
void read_new(broker::Backend& backend, StoredData& stored, const std::string& topic,
              const std::function<bool(Partition, const RecordView&)>& visit) {
  const int partitions = backend.find_topic(topic).value_or(broker::TopicInfo{}).partition_count;
  const auto reader = backend.create_reader({.poll_timeout = Duration{10}});
  for (Partition partition = 0; partition < partitions; ++partition) {
    const broker::Bounds bounds = backend.get_bounds({topic, partition}, broker::Isolation::uncommitted);
    Offset& next = stored.read_offsets[{topic, partition}];
    broker::scan(*reader, {topic, partition}, {std::max(next, bounds.start), bounds.end},
                 [&](const RecordView& record) {
                   if (visit(partition, record)) next = record.offset + 1;
                   return true;
                 });
  }
}

void add_entries(const OpsGet& get, const std::string& query, OpsReport& report) {
  for (std::string after;;) {
    const json::value page = json::parse(get(std::format("/v1/entries?{}&limit=1000{}", query, after)));
    for (const json::value& entry : page.at("entries").as_array()) {
      report.entries[get_string(entry, "entry")] =
          get_string(entry, "status") == "resolved"
              ? OpsEntry{get_string(entry, "outcome")}
              : OpsEntry{get_string(entry, "status"), get_number<std::uint64_t>(entry, "head"),
                         get_number<std::uint64_t>(entry, "tail"), get_number<int>(entry, "retries"),
                         get_string(entry, "reason")};
    }
    if (page.at("next").is_null()) return;
    after = "&after=" + get_string(page, "next");
  }
}

}  // namespace

std::uint64_t compute_digest(const Record& record) {
  std::size_t digest = 0;
  boost::hash_combine(digest, record.key);
  boost::hash_combine(digest, record.value);
  for (const Header& header : record.headers) boost::hash_combine(digest, std::tie(header.name, header.value));
  return digest;
}

void read_back(broker::Backend& backend, History& history) {
  StoredData& stored = history.stored;
  const ledger::Topics topics{backend.get_names(), history.subscription};
  ledger::ChunkAssembler joiner;

  read_new(backend, stored, topics.ledger(), [&](Partition shard, const RecordView& record) {
    stored.ledger[shard].push_back({record.offset, std::string{*record.key}, std::optional<std::string>{record.value}});
    return true;
  });
  read_new(backend, stored, topics.held(), [&](Partition shard, const RecordView& record) {
    const ledger::ChunkKey key = ledger::parse_chunk_key(*record.key);
    const ledger::HeldRecordId slot = ledger::parse_held_name(key.name);
    auto& copies = stored.held[shard];
    if (!record.value) {
      if (const auto copy = copies.find(slot); copy != copies.end() && key.index == 0) copy->second.deleted = true;
      return true;
    }
    auto bytes = joiner.add_chunk(key, *record.value);
    if (!bytes) return false;
    const Record copy = ledger::HeldRecord{std::move(*bytes)}.copy();
    copies[slot] = {get_position(history, copy.topic, *copy.partition, copy.offset), compute_digest(copy)};
    return true;
  });
  read_new(backend, stored, topics.archive(), [&](Partition, const RecordView& record) {
    const ledger::ChunkKey key = ledger::parse_chunk_key(*record.key);
    const auto bytes = record.value ? joiner.add_chunk(key, *record.value) : std::nullopt;
    if (bytes) stored.archive.push_back(parse_archived(history, key.name, *bytes));
    return bytes.has_value();
  });
  if (history.output) {
    read_new(backend, stored, *history.output, [&](Partition, const RecordView& record) {
      stored.emitted.push_back(parse_emitted(history, record.value.value_or("")));
      return true;
    });
  }
  for (const std::string& topic : history.topics) {
    read_new(backend, stored, topic, [&](Partition partition, const RecordView& view) {
      const Record record = view.copy(topic, partition);
      stored.sources.push_back(
          {get_position(history, topic, partition, view.offset), record.key, compute_digest(record), view.timestamp});
      return true;
    });
  }
}

OpsReport read_ops(const OpsGet& get, const SubscriptionId& subscription, bool nodes_running) {
  const json::value status = json::parse(get("/v1/status"));
  OpsReport report{.replica = get_string(status, "replica"), .nodes_running = nodes_running};
  for (const json::value& element : status.at("subscriptions").as_array()) {
    if (SubscriptionId{get_string(element, "service"), get_string(element, "subscription")} == subscription) {
      report.state = get_string(element, "state");
    }
  }
  const std::string query = std::format("service={}&subscription={}", subscription.service, subscription.name);
  add_entries(get, query, report);
  add_entries(get, query + "&status=resolved", report);
  return report;
}

SourcePosition get_position(const History& history, std::string_view topic, Partition partition, Offset offset) {
  const auto iterator = std::ranges::find(history.topics, topic);
  if (iterator == history.topics.end()) throw ConfigError(std::format("the history has no topic '{}'", topic));
  return {static_cast<int>(iterator - history.topics.begin()), partition, offset};
}

Record make_output(const Delivery& delivery, std::string output) {
  return {.topic = std::move(output),
          .key = std::optional<std::string>{delivery.key()},
          .value = std::format("{} {} {} {}", delivery.topic(), delivery.partition(), delivery.offset(),
                               delivery.term().value)};
}

}  // namespace layby::checker
