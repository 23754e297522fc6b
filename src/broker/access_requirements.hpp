#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"

/// The topics and ACLs that a process requires. `layby plan` prints them; `layby doctor` and each start check them.
namespace layby::broker {

/// An ACL is missing.
class DeniedError : public RefusedError {
 public:
  using RefusedError::RefusedError;
};

enum class Resource { topic, group, role };

/// Kafka's ACL operations. `read`, `write` and `remove` imply `describe`.
enum class Operation { read, write, describe, describe_configs, alter_configs, create, remove };

/// The name in Kafka's tools, such as DescribeConfigs.
std::string_view get_operation_name(Operation operation);

/// One ACL.
struct Grant {
  Resource resource = Resource::topic;
  std::string name;
  Operation operation = Operation::describe;
  /// `name` is a prefix. Only for roles that are numbered from 0.
  bool prefixed = false;
  /// The process cannot start without it.
  bool required = true;

  /// Such as "the topic orders".
  [[nodiscard]] std::string format_resource() const;
  /// Such as "Read on the topic orders".
  [[nodiscard]] std::string format_acl() const;
};

struct AccessRequirements {
  /// The topics that the process creates if they are missing.
  std::vector<TopicSpec> topics;
  std::vector<Grant> grants;

  /// Adds a grant, unless an existing one implies it.
  void add(const Grant& grant);
  void add(const AccessRequirements& other);
  void add_required(Resource resource, const std::string& name, std::initializer_list<Operation> operations);
  /// Adds grants for a feature whose failure does not stop the process.
  void add_optional(Resource resource, const std::string& name, std::initializer_list<Operation> operations);
  /// Adds one of layby's topics, with an optional DescribeConfigs grant for checking its settings.
  void add_own_topic(const TopicSpec& spec, std::initializer_list<Operation> operations);
};

/// Throws a DeniedError that names every required grant that the broker is known to deny. Without this check a standby
/// would fail only at a failover, and a leader would retry indefinitely.
void check_access(Backend& backend, const AccessRequirements& needs);

}  // namespace layby::broker
