#include "ops/view/view_database.hpp"

namespace layby::ops {

// There is no journal, because a failed write ends the replica and its view. The one transaction is never committed,
// because each commit would visit every changed page in the cache.
ViewDatabase::ViewDatabase() {
  connection.execute_script("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536; BEGIN");
}

void ViewDatabase::create_tables(const std::string& schema) {
  const core::Lock lock{mutex};
  connection.execute_script(schema);
}

}  // namespace layby::ops
