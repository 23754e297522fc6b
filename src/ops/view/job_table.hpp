#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/model/job.hpp"
#include "ops/view/view_database.hpp"

namespace layby::ops {

/// The bulk jobs and the parts of their sets. Thread-safe: each query locks the database's mutex.
class JobTable {
 public:
  explicit JobTable(ViewDatabase& database);

  /// For these four, the caller holds the mutex that guards `connection`.
  static void put_job(core::sqlite::Database& connection, const Job& job);
  static void put_part(core::sqlite::Database& connection, const JobPart& part);
  static void remove_job(core::sqlite::Database& connection, std::string_view id);
  static void remove_part(core::sqlite::Database& connection, std::string_view key);

  [[nodiscard]] std::optional<Job> find_job(const std::string& id) const;
  [[nodiscard]] std::vector<Job> list_jobs() const;
  /// Those that have not ended, the latest first.
  [[nodiscard]] std::vector<Job> list_open_jobs() const;
  /// The running ones, then the latest.
  [[nodiscard]] std::vector<Job> list_started_jobs(int limit) const;
  /// Up to `count` entry ids of the set of `job`, starting at index `from`.
  [[nodiscard]] std::vector<std::string> list_entry_ids(const std::string& job, std::uint64_t from,
                                                        std::uint64_t count) const;

 private:
  ViewDatabase& database_;
};

}  // namespace layby::ops
