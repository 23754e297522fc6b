#include <format>
#include <memory>
#include <vector>

#include "broker/backend.hpp"
#include "core/ids.hpp"
#include "layby/ledger_publisher.hpp"
#include "ledger/messages.hpp"
#include "ledger/publisher/parking_index.hpp"
#include "ledger/topics.hpp"

namespace layby {
namespace {

using ledger::publisher::ParkingIndex;

void append_messages(broker::Backend& backend, const std::string& topic, ParkingIndex& index,
                     std::span<const OpsMessage> messages) {
  std::vector<Record> records;
  for (const OpsMessage& message : messages) {
    const Record& record = records.emplace_back(ledger::to_record(message, topic));
    if (record.key->size() + record.value->size() > broker::safe_record_bytes) {
      throw RefusedError(std::format("the message {} exceeds {} bytes", *record.key, broker::safe_record_bytes));
    }
  }
  // In this order, the index lists every parking that ops has as open, whenever the process stops.
  index.add_entries(messages);
  try {
    backend.append(records);
  } catch (const RefusedError& error) {
    // No record is too large, so the broker refused the topic, and splitting the batch would not help.
    throw BrokerError(error.what());
  }
  index.remove_resolved(messages);
}

}  // namespace

OpsLink ops_link(const Broker& broker, const std::string& context) {
  core::check_name("context", context);
  const std::string topic = ledger::get_ops_commands_topic(broker.names(), context);
  const auto index = std::make_shared<ParkingIndex>(broker);
  return {.send =
              [broker, topic, index](std::span<const OpsMessage> messages) {
                append_messages(*broker.backend(), topic, *index, messages);
              },
          .available = [broker, topic] { return broker.backend()->find_topic(topic).has_value(); },
          .list_parked = [index](const SubscriptionId& subscription,
                                 const std::stop_token& stop) { return index->list_parkings(subscription, stop); }};
}

}  // namespace layby
