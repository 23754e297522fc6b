#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/model/model.hpp"
#include "ops/view/view_database.hpp"

namespace layby::ops {

/// The actions and their answers. Thread-safe: each query locks the database's mutex.
class ActionTable {
 public:
  /// The number of an entry's actions that are kept while the entry exists.
  static constexpr int max_history_length = 200;

  explicit ActionTable(ViewDatabase& database);

  /// For these two, the caller holds the mutex that guards `connection`.
  static void put_action(core::sqlite::Database& connection, const ActionRecord& action);
  static void remove_action(core::sqlite::Database& connection, std::string_view id);

  [[nodiscard]] std::optional<ActionRecord> find_action(const std::string& id) const;
  /// The latest first.
  [[nodiscard]] std::vector<ActionRecord> list_entry_actions(const std::string& entry, int limit) const;
  /// The latest first, without those of jobs.
  [[nodiscard]] std::vector<ActionRecord> list_actions(const std::optional<std::string>& service,
                                                       const std::optional<std::string>& subscription, int limit) const;
  /// Up to `limit` actions of `subscription` whose id is above `after_id`, in the order of their ids.
  [[nodiscard]] std::vector<ActionRecord> list_actions_by_id(const SubscriptionId& subscription,
                                                             const std::string& after_id, int limit) const;
  /// The actions of `job` whose result is not `done`, in the order of its set, starting at index `from`.
  [[nodiscard]] std::vector<ActionRecord> list_job_problems(const std::string& job, std::uint64_t from,
                                                            int limit) const;

 private:
  ViewDatabase& database_;
};

}  // namespace layby::ops
