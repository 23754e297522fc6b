#include <gmock/gmock.h>

#include "ledger/packing.hpp"
#include "ledger/state.hpp"

namespace layby::ledger {
namespace {

Entry make_extended_entry() {
  return {.topic = "orders",
          .first_reason = "HTTP 429: slow down",
          .first_cause = CausePrefix{8, true},
          .scheduled_retry_at = Time{Duration{5}}};
}

TEST(Extensions, LeaveTheValueAsTheFirstReleaseWroteIt) {
  const Entry plain{.topic = "orders", .first_reason = "HTTP 429: slow down"};
  EXPECT_EQ(encode(make_extended_entry()), encode(plain));
  EXPECT_EQ(encode_extensions(plain), "");
}

TEST(Extensions, AreReadBackAndUnknownTagsAreSkipped) {
  const Entry entry = make_extended_entry();
  const std::string unknown_field = pack(9999, std::string_view{"from a later release"}).substr(1);
  State state;
  state.apply_record("entry/7", encode(entry), unknown_field + encode_extensions(entry) + unknown_field);
  EXPECT_EQ(state.find_entry(SequenceNumber{7}), entry);
}

TEST(Extensions, AnUnknownOptionalKeyIsIgnored) {
  State state;
  EXPECT_NO_THROW(state.apply_record("optional/later", "any bytes"));
  EXPECT_THROW(state.apply_record("later", "any bytes"), FormatError);
}

}  // namespace
}  // namespace layby::ledger
