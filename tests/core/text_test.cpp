#include "core/text.hpp"

#include <gtest/gtest.h>

namespace layby::core {
namespace {

using namespace std::string_literals;

TEST(Text, ValidatesUtf8) {
  EXPECT_TRUE(is_utf8(""));
  EXPECT_TRUE(is_utf8("a\0é€😀"s));
  EXPECT_FALSE(is_utf8("\xc0\x80"));      // overlong
  EXPECT_FALSE(is_utf8("\xed\xa0\x80"));  // surrogate
  EXPECT_FALSE(is_utf8("\xe2\x82"));      // truncated
}

TEST(Text, TruncatesAtACharacterBoundary) {
  EXPECT_EQ(truncate_utf8("héllo", 6), "héllo");
  EXPECT_EQ(truncate_utf8("héllo", 5), "h…");
  EXPECT_EQ(truncate_utf8("a\xff", 10), "a�");
  for (std::size_t limit = 0; limit < 20; ++limit) {
    const std::string text = truncate_utf8("😀\xff\xff😀😀€\xf0\x9f", limit);
    EXPECT_TRUE(is_utf8(text));
    EXPECT_LE(text.size(), limit);
  }
}

TEST(Text, EscapesControlCharacters) {
  EXPECT_EQ(escape_control_chars("é\x1b[2J\n\xff\xc2\x9b"), "é\\x1b[2J\\n\\xff\\xc2\\x9b");
}

TEST(Text, EncodesBytes) {
  for (const std::string& bytes : {""s, "\0"s, "\xff\0"s, "abc"s}) {
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
    EXPECT_EQ(from_hex(to_hex(bytes)), bytes);
  }
  EXPECT_EQ(to_base64("ab"), "YWI=");
  for (const char* invalid : {"YWI", "Y=WI", "====", "YW I", "    "})
    EXPECT_EQ(from_base64(invalid), std::nullopt) << invalid;
  EXPECT_EQ(from_hex("0g"), std::nullopt);
}

}  // namespace
}  // namespace layby::core
