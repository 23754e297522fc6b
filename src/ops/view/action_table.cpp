#include "ops/view/action_table.hpp"

#include "ops/view/rows.hpp"

namespace layby::ops {

ActionTable::ActionTable(ViewDatabase& database) : database_(database) {
  database.create_tables(R"(
    CREATE TABLE actions (
      id TEXT UNIQUE, service TEXT, subscription TEXT, entry TEXT, at INTEGER, job TEXT, problem INTEGER,
      erasure INTEGER, body BLOB);
    CREATE INDEX erasures ON actions (erasure) WHERE erasure NOTNULL;
    CREATE INDEX actions_by_entry ON actions (entry, at);
    CREATE INDEX actions_by_time ON actions (at) WHERE job ISNULL;
    CREATE INDEX problems ON actions (job, problem) WHERE problem NOTNULL;
  )");
}

void ActionTable::put_action(core::sqlite::Database& connection, const ActionRecord& action) {
  const Answer* verdict = action.get_verdict();
  const auto& sent_by = action.job_position;
  const bool is_problem = sent_by && verdict != nullptr && verdict->result != Answer::Result::done;
  const bool is_erasure = action.request && action.request->erasure;
  connection.execute(
      "INSERT INTO actions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9, ?8) "
      "ON CONFLICT (id) DO UPDATE SET (entry, problem, erasure, body) = (?4, ?7, ?9, ?8)",
      action.id, action.subscription.service, action.subscription.name, action.entry, to_millis(action.at),
      sent_by ? std::optional<std::string_view>{sent_by->job} : std::nullopt,
      is_problem ? std::optional{static_cast<std::int64_t>(sent_by->index)} : std::nullopt,
      core::sqlite::Blob{ledger::pack(action)},
      is_erasure ? std::optional<std::int64_t>{action.is_erasing() && action.is_answered()} : std::nullopt);
}

void ActionTable::remove_action(core::sqlite::Database& connection, std::string_view id) {
  connection.execute("DELETE FROM actions WHERE id = ?", id);
}

std::optional<ActionRecord> ActionTable::find_action(const std::string& id) const {
  const core::Lock lock{database_.mutex};
  return read_first_body<ActionRecord>(database_.connection.query("SELECT body FROM actions WHERE id = ?", id));
}

std::vector<ActionRecord> ActionTable::list_entry_actions(const std::string& entry, int limit) const {
  const core::Lock lock{database_.mutex};
  return read_bodies<ActionRecord>(database_.connection.query(
      "SELECT body FROM actions WHERE entry = ? ORDER BY at DESC, rowid DESC LIMIT ?", entry, limit));
}

std::vector<ActionRecord> ActionTable::list_actions(const std::optional<std::string>& service,
                                                    const std::optional<std::string>& subscription, int limit) const {
  const core::Lock lock{database_.mutex};
  return read_bodies<ActionRecord>(database_.connection.query(
      "SELECT body FROM actions WHERE job ISNULL AND (?1 IS NULL OR service = ?1) AND (?2 IS NULL OR subscription = "
      "?2) ORDER BY at DESC, rowid DESC LIMIT ?3",
      service, subscription, limit));
}

std::vector<ActionRecord> ActionTable::list_actions_by_id(const SubscriptionId& subscription,
                                                          const std::string& after_id, int limit) const {
  const core::Lock lock{database_.mutex};
  return read_bodies<ActionRecord>(database_.connection.query(
      "SELECT body FROM actions WHERE id > ? AND service = ? AND subscription = ? ORDER BY id LIMIT ?", after_id,
      subscription.service, subscription.name, limit));
}

std::vector<ActionRecord> ActionTable::list_job_problems(const std::string& job, std::uint64_t from, int limit) const {
  const core::Lock lock{database_.mutex};
  return read_bodies<ActionRecord>(
      database_.connection.query("SELECT body FROM actions WHERE job = ? AND problem >= ? ORDER BY problem LIMIT ?",
                                 job, static_cast<std::int64_t>(from), limit));
}

}  // namespace layby::ops
