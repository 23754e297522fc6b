#include <cstdint>
#include <format>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "ops/causes/cause.hpp"
#include "ops/causes/visibility.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

using testing::UnorderedElementsAre;

class CauseGroups : public testing::Test, public AggregateHarness {
 protected:
  void park_entry(const std::string& cause, const std::string& detail, bool named = false) {
    ParkedView entry = make_parked_view(++entry_count_);
    entry.reason = detail.empty() ? cause : cause + ": " + detail;
    entry.cause = Cause{cause, named};
    handle_inputs(entry);
  }

  /// "PATTERN xCOUNT" for each group. Expects that each group's id selects exactly its entries.
  [[nodiscard]] std::vector<std::string> list_groups(Visibility visibility = Visibility::details) const {
    std::vector<std::string> groups;
    for (const CauseCount& group : view.get_entry_table().count_by_cause({.visibility = visibility}, 100)) {
      groups.push_back(std::format("{} x{}", group.cause, group.entries));
      EXPECT_EQ(view.get_entry_table().count_entries({.cause = group.id, .visibility = visibility}), group.entries)
          << group.cause;
    }
    return groups;
  }

 private:
  std::uint64_t entry_count_ = 0;
};

TEST_F(CauseGroups, AnEchoedPayloadIsNotPartOfTheGroup) {
  for (const char* name : {"anna", "bert", "carl"}) {
    const std::string body = std::format(
        R"({{"detail":[{{"type":"missing","loc":["body","amount"],"msg":"Field required","input":{{"message":"{0}",)"
        R"("email":"{0}@example.com"}}}}]}})",
        name);
    park_entry("HTTP 422", body);
    park_entry("HTTP 422", body.substr(0, body.size() - 9));
    park_entry("exit 1", std::format("duplicate key value violates unique constraint \"users_email\"\nDETAIL:  Key "
                                     "(email)=({}@example.com) already exists.",
                                     name));
    park_entry("exit 1", std::format("Duplicate entry '{}' for key 'users.name'", name));
    park_entry("exit 1",
               std::format("{0}\n  File \"app.py\", line 3\nValueError: can't bill {0}@example.com, user={0}", name));
  }
  EXPECT_THAT(list_groups(),
              UnorderedElementsAre("HTTP 422: missing body amount Field required x6",
                                   "exit 1: duplicate key value violates unique constraint \"users_email\" x3",
                                   "exit 1: Duplicate entry '#' for key '#' x3",
                                   "exit 1: ValueError: can't bill #, user=# x3"));
  EXPECT_THAT(list_groups(Visibility::causes), UnorderedElementsAre("HTTP 422 x6", "exit 1 x9"));
}

TEST_F(CauseGroups, DetailsThatAllDifferAreOneGroup) {
  for (char initial = 'A'; initial <= 'Z'; ++initial)
    park_entry("HTTP 500", std::format("no customer {}nna Smith", initial));
  EXPECT_THAT(list_groups(), UnorderedElementsAre("HTTP 500 x26"));
  EXPECT_EQ(view.get_entry_table().count_entries({.cause = "Anna Smith"}), 1U);
  EXPECT_EQ(view.get_entry_table().count_entries({.cause = "Anna Smith", .visibility = Visibility::causes}), 0U);
}

TEST_F(CauseGroups, ANamedCauseIsTheWholeGroup) {
  park_entry("HTTP 422: card declined", "by the bank", true);
  park_entry("HTTP 422: card declined", "expired", true);
  park_entry("HTTP 422: no stock", "expired", true);
  EXPECT_THAT(list_groups(), UnorderedElementsAre("HTTP 422: card declined x2", "HTTP 422: no stock x1"));
}

TEST_F(CauseGroups, EachStatusAndExitCodeIsACause) {
  for (const char* cause : {"HTTP 400", "HTTP 422", "HTTP 500", "exit 1", "exit 127"}) park_entry(cause, "");
  park_entry("HTTP 500", "no price");
  EXPECT_THAT(list_groups(), UnorderedElementsAre("HTTP 400 x1", "HTTP 422 x1", "HTTP 500 x1", "HTTP 500: no price x1",
                                                  "exit 1 x1", "exit 127 x1"));
  EXPECT_EQ(view.get_entry_table().count_entries({.cause = "http 500"}), 2U);
  EXPECT_EQ(view.get_entry_table().count_entries({.cause = "exit 1"}), 1U);
}

TEST(CauseInference, OnlyAKnownStartIsACause) {
  const auto get_cause = [](const std::string& reason) { return resolve_cause(reason, std::nullopt).text; };
  for (const std::string cause : {"HTTP 422", "exit 65", "killed by signal 9", "timed out after 1m30s",
                                  "java.io.IOException", "com.shop.Declined", "ValidationException"}) {
    EXPECT_EQ(get_cause(cause + ": anna@example.com"), cause);
    EXPECT_EQ(get_cause(cause), cause);
  }
  for (const char* reason : {"anna@example.com", "anna.Smith: overdrawn", "HTTP 4111111111111111", "exit anna: 1"}) {
    EXPECT_EQ(get_cause(reason), "unspecified cause") << reason;
  }
}

TEST(CauseInference, AnOutageWithoutASeparateDetailIsReducedToItsStatus) {
  const ShardSummary summary{.outage = "20 records in a row failed, the last with: HTTP 500: anna@example.com"};
  EXPECT_EQ(get_visible_outage(summary, Visibility::causes), "20 records in a row failed, the last with: HTTP 500");
  EXPECT_EQ(get_visible_outage(summary, Visibility::details), summary.outage);
}

}  // namespace
}  // namespace layby::ops
