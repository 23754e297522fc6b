#include "ledger/action_preconditions.hpp"

#include <gtest/gtest.h>

namespace layby::ledger {
namespace {

TEST(ActionPreconditions, RequireTheSameParkingAndHead) {
  const CurrentEntry entry{.generation = 1, .head = 2, .tail = 5};
  EXPECT_TRUE(check_preconditions({.generation = 1, .head = 2}, entry));
  EXPECT_EQ(check_preconditions({.generation = 0, .head = 2}, entry), std::unexpected{RejectionReason::head_moved});
  EXPECT_EQ(check_preconditions({.generation = 1, .head = 1}, entry), std::unexpected{RejectionReason::head_moved});
  EXPECT_EQ(check_preconditions({}, {.is_resolved = true}), std::unexpected{RejectionReason::resolved});
}

TEST(ActionPreconditions, RequireARangeThatIsHeld) {
  const CurrentEntry entry{.head = 2, .tail = 5};
  for (const std::uint64_t tail : {3, 5}) EXPECT_TRUE(check_preconditions({.head = 2, .tail = tail}, entry));
  for (const std::uint64_t tail : {1, 2, 6}) {
    EXPECT_EQ(check_preconditions({.head = 2, .tail = tail}, entry), std::unexpected{RejectionReason::range_not_held});
  }
  EXPECT_TRUE(check_preconditions({.head = 2, .tail = 2, .allow_empty_range = true}, entry));
}

}  // namespace
}  // namespace layby::ledger
