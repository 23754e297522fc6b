#include "subscription/ownership/heartbeat.hpp"

#include <tuple>

#include <boost/describe/class.hpp>

#include "ledger/extension_header.hpp"
#include "ledger/extensions.hpp"

namespace layby::subscription {

BOOST_DESCRIBE_STRUCT(Heartbeat, (), (ready))

namespace {

constexpr std::tuple heartbeat_extensions{ledger::ExtensionField{1, &Heartbeat::degraded},
                                          ledger::ExtensionField{2, &Heartbeat::topics}};

}  // namespace

void write_heartbeat(const Heartbeat& heartbeat, Record& record) {
  record.value = ledger::pack(heartbeat);
  ledger::attach_extensions(record, ledger::pack_extensions(heartbeat, heartbeat_extensions));
}

Heartbeat parse_heartbeat(const RecordView& record) {
  if (!record.value) return {};
  const std::string bytes = std::string{*record.value}.append(ledger::find_extensions(record));
  return ledger::unpack_extended<Heartbeat>(bytes, "a node's heartbeat", heartbeat_extensions);
}

}  // namespace layby::subscription
