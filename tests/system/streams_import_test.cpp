#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "system/repair_fixture.hpp"

namespace layby::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class StreamsImport : public RepairFixture {
 protected:
  [[nodiscard]] Record make_dead_letter(std::optional<std::string> key, Offset source_offset) const {
    return {.topic = dead_letter_topic,
            .key = std::move(key),
            .headers = {{"__streams.errors.exception", "RecordTooLargeException"},
                        {"__streams.errors.topic", topic},
                        {"__streams.errors.partition", "0"},
                        {"__streams.errors.offset", std::to_string(source_offset)}}};
  }

  [[nodiscard]] ProcessResult run_import(Strings options) const {
    options.insert(options.begin(),
                   {"import", "--service", service, "--from-topic", dead_letter_topic, "--context", context, "--yes"});
    return run_process(make_layby_command(options, broker_arguments));
  }

  std::string dead_letter_topic = make_topic();
};
LAYBY_ON_BOTH_BROKERS(StreamsImport);

TEST_P(StreamsImport, ADeadLetterWithoutKeyAndValueIsUnusableAndATombstoneIsNot) {
  start_node();
  broker().produce(std::vector{make_dead_letter(std::nullopt, 0), make_dead_letter("deleted-key", 1)});
  const ProcessResult refused = run_import({});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("no key and no value"));
  EXPECT_THAT(run_import({"--skip-unusable", "--json"}).out,
              AllOf(HasSubstr(R"("imported":1,)"), HasSubstr(R"("unusable":1)")));
}

}  // namespace
}  // namespace layby::test
