#include "core/number.hpp"

#include <cstdint>

#include <gtest/gtest.h>

namespace layby::core {
namespace {

TEST(Number, ParsesOnlyACompleteNumberInRange) {
  EXPECT_EQ(parse_number<int>("-042"), -42);
  for (const char* text : {"", " 1", "1 ", "+1", "-1", "1x", "256"})
    EXPECT_FALSE(parse_number<std::uint8_t>(text)) << text;
}

TEST(Number, ConsumesAPrefixOnlyIfItIsInRange) {
  std::string_view text = "256.7";
  EXPECT_FALSE(consume_number<std::uint8_t>(text));
  EXPECT_EQ(consume_number<int>(text), 256);
  EXPECT_EQ(text, ".7");
}

}  // namespace

}  // namespace layby::core
