#include "ops/view/split_key_table.hpp"

#include "ledger/moved_key.hpp"
#include "ops/view/rows.hpp"

namespace layby::ops {

SplitKeyTable::SplitKeyTable(ViewDatabase& database) : database_(database) {
  database.create_tables(R"(
    CREATE TABLE split_keys (entry TEXT, other_entry TEXT);
    CREATE INDEX split_keys_by_entry ON split_keys (entry);
    CREATE INDEX split_keys_by_other_entry ON split_keys (other_entry);
  )");
}

void SplitKeyTable::add_entry(core::sqlite::Database& connection, const Entry& entry) {
  const ParkedView& view = entry.view;
  if (!entry.is_open() || !view.ref.key || !view.ref.parking || ledger::is_moved_key(view)) return;
  connection.execute(
      "INSERT INTO split_keys SELECT ?1, id FROM entries INDEXED BY entries_by_key CROSS JOIN groups USING (grp) "
      "WHERE key = ?2 AND open_partition >= 0 AND open_partition != ?3 "
      "AND (service, subscription, topic, ledger) = (?4, ?5, ?6, ?7)",
      entry.id, core::sqlite::Blob{*view.ref.key}, view.partition, view.subscription.service, view.subscription.name,
      view.ref.topic, view.ref.parking->ledger);
}

void SplitKeyTable::remove_entry(core::sqlite::Database& connection, std::string_view id) {
  connection.execute("DELETE FROM split_keys WHERE entry = ?1 OR other_entry = ?1", id);
}

std::map<SubscriptionId, SplitKeys> SplitKeyTable::find_split_keys() const {
  const core::Lock lock{database_.mutex};
  std::map<SubscriptionId, SplitKeys> result;
  auto rows = database_.connection.query(
      "SELECT service, subscription, topic, one.key, min(min(one.open_partition, other.open_partition)), "
      "max(max(one.open_partition, other.open_partition)) FROM split_keys CROSS JOIN entries AS one ON one.id = entry "
      "CROSS JOIN entries AS other ON other.id = other_entry CROSS JOIN groups ON groups.grp = one.grp "
      "GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4");
  while (rows.step()) {
    const SubscriptionId subscription = read_subscription(rows);
    const SplitKeys example{0, std::string{rows.get_bytes(2)}, std::string{rows.get_bytes(3)},
                            static_cast<Partition>(rows.get_integer(4)), static_cast<Partition>(rows.get_integer(5))};
    ++result.try_emplace(subscription, example).first->second.key_count;
  }
  return result;
}

}  // namespace layby::ops
