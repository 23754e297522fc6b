#include "election/transactional_id_check.hpp"

#include <exception>
#include <thread>

#include "core/time.hpp"
#include "election/broker_transport.hpp"
#include "election/errors.hpp"
#include "election/transactional_id_monitor.hpp"

namespace layby::election {

std::optional<broker::Transaction> find_latest_transaction(broker::Backend& backend, const Role& role) try {
  broker::Inspector* inspector = broker::find_inspector(backend);
  const auto transaction = inspector != nullptr ? inspector->find_latest_transaction(role.str()) : std::nullopt;
  return transaction && transaction->epoch.in_use ? transaction : std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

void check_transactional_id_unused(const Broker& broker, const Role& role, Duration lease) {
  const core::SteadyClock clock;
  BrokerTransport transport{broker};
  TransactionalIdMonitor monitor{lease};
  monitor.tolerate_clock_skew();
  while (const auto transaction = find_latest_transaction(*broker.backend(), role)) {
    LeaseTracker tracker{lease};
    for (const Record& record : transport.read(role, {}).records) tracker.apply_record(*decode_record(record), {});
    const IdUsage usage = monitor.add_sample(transaction, tracker, clock.now(), SystemClock{}.now());
    if (usage == IdUsage::available) return;
    if (usage == IdUsage::conflicting) throw ConfigError(format_id_conflict(role));
    std::this_thread::sleep_for(lease / 20);
  }
}

}  // namespace layby::election
