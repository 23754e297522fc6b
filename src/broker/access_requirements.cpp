#include "broker/access_requirements.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "broker/inspector.hpp"
#include "core/join.hpp"
#include "core/text.hpp"

namespace layby::broker {
namespace {

bool implies_grant(const Grant& grant, const Grant& other) {
  const bool is_implied = other.operation == Operation::describe &&
                          (grant.operation == Operation::read || grant.operation == Operation::write ||
                           grant.operation == Operation::remove);
  return grant.resource == other.resource && grant.name == other.name && grant.prefixed == other.prefixed &&
         (grant.operation == other.operation || is_implied);
}

}  // namespace

std::string_view get_operation_name(Operation operation) {
  switch (operation) {
    case Operation::read:
      return "Read";
    case Operation::write:
      return "Write";
    case Operation::describe:
      return "Describe";
    case Operation::alter_configs:
      return "AlterConfigs";
    case Operation::create:
      return "Create";
    case Operation::remove:
      return "Delete";
    case Operation::describe_configs:
      break;
  }
  return "DescribeConfigs";
}

std::string Grant::format_acl() const {
  return std::format("{} on {}", get_operation_name(operation), format_resource());
}

std::string Grant::format_resource() const {
  const char* kind = resource == Resource::topic ? "topic" : resource == Resource::group ? "group" : "transactional id";
  return std::format("the {}{} {}", kind, prefixed ? "s that start with" : "", core::escape_control_chars(name));
}

void AccessRequirements::add(const Grant& grant) {
  const auto implying_grant =
      std::ranges::find_if(grants, [&](const Grant& existing) { return implies_grant(existing, grant); });
  if (implying_grant != grants.end()) {
    implying_grant->required = implying_grant->required || grant.required;
    return;
  }
  std::erase_if(grants, [&](const Grant& existing) {
    return implies_grant(grant, existing) && (grant.required || !existing.required);
  });
  grants.push_back(grant);
}

void AccessRequirements::add(const AccessRequirements& other) {
  for (const TopicSpec& spec : other.topics) {
    if (std::ranges::count(topics, spec.name, &TopicSpec::name) == 0) topics.push_back(spec);
  }
  for (const Grant& grant : other.grants) add(grant);
}

void AccessRequirements::add_required(Resource resource, const std::string& name,
                                      std::initializer_list<Operation> operations) {
  for (const Operation operation : operations) add(Grant{resource, name, operation});
}

void AccessRequirements::add_optional(Resource resource, const std::string& name,
                                      std::initializer_list<Operation> operations) {
  for (const Operation operation : operations) {
    add(Grant{.resource = resource, .name = name, .operation = operation, .required = false});
  }
}

void AccessRequirements::add_own_topic(const TopicSpec& spec, std::initializer_list<Operation> operations) {
  topics.push_back(spec);
  add_required(Resource::topic, spec.name, operations);
  add_optional(Resource::topic, spec.name, {Operation::describe_configs});
}

void check_access(Backend& backend, const AccessRequirements& needs) {
  Inspector* inspector = find_inspector(backend);
  if (inspector == nullptr) return;
  const auto required_grants = needs.grants | std::views::filter(&Grant::required) | std::ranges::to<std::vector>();
  std::vector<std::string> denied_grants;
  for (const auto& [grant, access] : std::views::zip(required_grants, inspector->get_access_results(required_grants))) {
    if (access == Access::denied) denied_grants.push_back(grant.format_acl());
  }
  if (denied_grants.empty()) return;
  throw DeniedError(std::format("Kafka at {} denies this user {}; layby plan prints the commands that add each ACL",
                                backend.get_address(), core::join(denied_grants, ", ")));
}

}  // namespace layby::broker
