#include "ops/view/job_table.hpp"

#include <algorithm>
#include <span>

#include "ops/formats/formats.hpp"
#include "ops/view/rows.hpp"

namespace layby::ops {

using core::sqlite::Blob;

JobTable::JobTable(ViewDatabase& database) : database_(database) {
  database.create_tables(R"(
    CREATE TABLE jobs (id TEXT UNIQUE, created_at INTEGER, started_at INTEGER, ended_at INTEGER, body BLOB);
    CREATE INDEX jobs_by_end ON jobs (ended_at);
    CREATE TABLE parts (key TEXT UNIQUE, job TEXT, body BLOB);
    CREATE INDEX parts_by_job ON parts (job);
  )");
}

void JobTable::put_job(core::sqlite::Database& connection, const Job& job) {
  const auto to_optional_millis = [](const std::optional<Time>& time) {
    return time ? std::optional{to_millis(*time)} : std::nullopt;
  };
  connection.execute("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?)", job.id, to_millis(job.created_at),
                     to_optional_millis(job.started_at), to_optional_millis(job.ended_at), Blob{ledger::pack(job)});
}

void JobTable::put_part(core::sqlite::Database& connection, const JobPart& part) {
  connection.execute("REPLACE INTO parts VALUES (?, ?, ?)", get_log_key(part), part.job, Blob{ledger::pack(part)});
}

void JobTable::remove_job(core::sqlite::Database& connection, std::string_view id) {
  connection.execute("DELETE FROM jobs WHERE id = ?", id);
}

void JobTable::remove_part(core::sqlite::Database& connection, std::string_view key) {
  connection.execute("DELETE FROM parts WHERE key = ?", key);
}

std::optional<Job> JobTable::find_job(const std::string& id) const {
  const core::Lock lock{database_.mutex};
  return read_first_body<Job>(database_.connection.query("SELECT body FROM jobs WHERE id = ?", id));
}

std::vector<Job> JobTable::list_jobs() const {
  const core::Lock lock{database_.mutex};
  return read_bodies<Job>(database_.connection.query("SELECT body FROM jobs"));
}

std::vector<Job> JobTable::list_open_jobs() const {
  const core::Lock lock{database_.mutex};
  return read_bodies<Job>(
      database_.connection.query("SELECT body FROM jobs WHERE ended_at IS NULL ORDER BY created_at DESC, id"));
}

std::vector<Job> JobTable::list_started_jobs(int limit) const {
  const core::Lock lock{database_.mutex};
  return read_bodies<Job>(database_.connection.query(
      "SELECT body FROM jobs WHERE started_at NOTNULL ORDER BY ended_at NOTNULL, started_at DESC, id LIMIT ?", limit));
}

std::vector<std::string> JobTable::list_entry_ids(const std::string& job, std::uint64_t from,
                                                  std::uint64_t count) const {
  const core::Lock lock{database_.mutex};
  std::vector<std::string> ids;
  while (ids.size() < count) {
    const std::uint64_t index = from + ids.size();
    const std::string key = get_log_key(JobPart{job, index / JobPart::max_size});
    auto part = read_first_body<JobPart>(database_.connection.query("SELECT body FROM parts WHERE key = ?", key));
    if (!part || index % JobPart::max_size >= part->ids.size()) break;
    const auto remaining_ids = std::span{part->ids}.subspan(index % JobPart::max_size);
    std::ranges::move(remaining_ids.first(std::min<std::uint64_t>(remaining_ids.size(), count - ids.size())),
                      std::back_inserter(ids));
  }
  return ids;
}

}  // namespace layby::ops
