#include <string>
#include <string_view>
#include <vector>

#include "core/topic_id.hpp"
#include "importer/import_progress_reader.hpp"
#include "ledger/imports.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::importer {
namespace {

class ImportMarks : public subscription::NodeTest {};
LAYBY_ON_BOTH_BROKERS(ImportMarks);

TEST_P(ImportMarks, MarkUnderTheNullIdIsAmbiguousUntilTheTopicHasItsOwn) {
  topic = make_topic(1);
  run_until_idle(make_default_subscription());
  const auto store_mark = [&](std::string_view mark_id) {
    backend().append(std::vector<Record>{{.topic = get_topics().ledger(),
                                          .key = std::string{ledger::import_prefix}.append(mark_id),
                                          .value = ledger::encode(ledger::ImportProgress{.completed_offsets = {3}}),
                                          .partition = 0}});
  };
  const auto is_ambiguous = [&](std::string_view topic_id) {
    return ImportProgressReader{backend(), {service}, "dead-letters", std::string{topic_id}}.has_ambiguous_mark();
  };

  EXPECT_FALSE(is_ambiguous(core::null_topic_id));
  store_mark(core::null_topic_id);
  EXPECT_TRUE(is_ambiguous(core::null_topic_id));
  EXPECT_FALSE(is_ambiguous("real-id"));
  store_mark("name.dead-letters");
  EXPECT_FALSE(is_ambiguous(core::null_topic_id));
}

}  // namespace
}  // namespace layby::importer
