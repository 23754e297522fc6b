#include "core/key_text.hpp"

#include <string>

#include <gmock/gmock.h>

namespace layby::core {
namespace {

using namespace std::string_literals;

TEST(KeyText, PlainTextIsPrintedLiterally) {
  for (const char* key : {"order-17", "pâté", R"(DOMAIN\nancy)", "0xff", "two words"}) EXPECT_EQ(format_key(key), key);
  for (const char* key : {"order-17", "0x41", "0xfg", R"(a\z)", R"(\u{110000})", R"(\x4)", "\\"}) {
    EXPECT_FALSE(parse_key(key)) << key;
  }
}

TEST(KeyText, OtherKeysAreParsedBack) {
  EXPECT_EQ(format_key("\x00\xff"s), "0x00ff");
  EXPECT_EQ(format_key(" a\\n\x1b\n"), R"(\x20a\\n\x1b\n)");
  for (const std::string& key :
       {""s, " "s, "a "s, "\x00\xff"s, "\0\0\0*"s, "a\\n\n"s, "\\x1b\x1b"s, "a\xe2\x80\xa8z"s}) {
    EXPECT_EQ(parse_key(format_key(key)), key) << format_key(key);
  }
}

TEST(KeyText, TheConsolesEscapesAreParsed) { EXPECT_EQ(parse_key(R"(\t\r\x1B\u{200B})"), "\t\r\x1b\xe2\x80\x8b"); }

TEST(KeyText, LongKeysWithACommonPrefixAreShortenedDifferently) {
  const std::string start(200, 'k');
  EXPECT_NE(format_key(start + "1"), format_key(start + "2"));
  EXPECT_EQ(format_key(start).size(), max_key_text_bytes);
  EXPECT_EQ(get_shortened_key(start), format_key(start));
  EXPECT_EQ(format_whole_key(start), start);
  EXPECT_FALSE(get_shortened_key(start.substr(0, max_key_text_bytes)));
  // An entry key whose 1,024th byte splits a character, followed by a binary digest.
  EXPECT_THAT(format_whole_key(std::string(1023, 'k') + "\xc3" + std::string(32, '\xff')), testing::StartsWith("kkk"));
}

}  // namespace
}  // namespace layby::core
