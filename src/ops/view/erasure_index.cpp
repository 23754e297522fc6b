#include "ops/view/erasure_index.hpp"

#include "ops/view/rows.hpp"

namespace layby::ops {

std::optional<ActionRecord> ErasureIndex::find_answered_erasure() const {
  const core::Lock lock{database_.mutex};
  return read_first_body<ActionRecord>(
      database_.connection.query("SELECT body FROM actions WHERE erasure = 1 ORDER BY rowid LIMIT 1"));
}

std::vector<ActionRecord> ErasureIndex::list_erasures() const {
  const core::Lock lock{database_.mutex};
  return read_bodies<ActionRecord>(database_.connection.query("SELECT body FROM actions WHERE erasure NOTNULL"));
}

}  // namespace layby::ops
