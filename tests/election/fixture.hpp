#pragma once

#include <gmock/gmock.h>

#include "election/codec.hpp"
#include "election/test_member.hpp"
#include "layby/coordination.hpp"
#include "support/brokers.hpp"
#include "support/wait.hpp"

namespace layby::election {

/// A fresh role, and a third party's view of it.
class RoleTest : public test::BrokerTest {
 protected:
  [[nodiscard]] RoleState read_state() const { return CoordinationClient{transport}.read_state(role); }

  [[nodiscard]] bool wait_for_registration(const std::string& member) const {
    return test::wait_until([&] { return read_state().find(MemberId{member}) != nullptr; });
  }

  /// Waits for this many renewals of the role's lease.
  [[nodiscard]] bool wait_for_renewals(int renewal_count) const {
    return test::wait_until([&, last = read_state().lease]() mutable {
      const auto lease = read_state().lease;
      return std::exchange(last, lease) != lease && --renewal_count == 0;
    });
  }

  /// Puts the record on the role's partition.
  [[nodiscard]] Record assign_partition(Record record) const {
    record.partition = transport->get_partition(role);
    return record;
  }

  /// Another role on the same partition.
  [[nodiscard]] Role find_colocated_role() const {
    for (int i = 0;; ++i) {
      Role other{role.str() + "-" + std::to_string(i)};
      if (transport->get_partition(other) == transport->get_partition(role)) return other;
    }
  }

  const Role role{test::make_unique_name("role")};
  const std::shared_ptr<CoordinationTransport> transport = coordination_transport(broker());
};

}  // namespace layby::election
