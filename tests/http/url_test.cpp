#include "http/url.hpp"

#include <gmock/gmock.h>

#include "layby/error.hpp"

namespace layby::http {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(Url, SplitsIntoItsParts) {
  const Url url = parse_url("HTTPS://ann:p%40ss@example.test:8443/a%20b?x=1#top");
  EXPECT_TRUE(url.tls);
  EXPECT_EQ(url.target, "/a%20b?x=1");
  EXPECT_EQ(url.credentials, "ann:p@ss");
  EXPECT_EQ(url.get_origin(), "https://example.test:8443");
}

TEST(Url, HasADefaultPortAndPath) {
  EXPECT_EQ(parse_url("https://example.test").port, 443);
  EXPECT_EQ(parse_url("http://example.test?a").target, "/?a");
  EXPECT_EQ(parse_url("http://[::1]:80").get_origin(), "http://[::1]");
}

TEST(Url, RejectsAnInvalidUrlWithoutQuotingIt) {
  for (const char* text : {"", "localhost:80/secret", "ftp://a:secret@b", "http://", "http://a:secret@b:65536",
                           "http://a:secret@b:0", "http://a/se cret", "http://a%0d%0ab/", "http://a:secret@b@c"}) {
    EXPECT_THAT([&] { parse_url(text); }, ThrowsMessage<ConfigError>(Not(HasSubstr("cret")))) << text;
  }
}

TEST(Address, NeedsAHostAndAPort) {
  EXPECT_EQ(parse_address("[::1]:0").host, "::1");
  EXPECT_EQ(parse_address("localhost:8420").port, 8420);
  for (const char* text : {"", "8420", ":8420", "localhost", "localhost:", "localhost:70000", "http://localhost:1"}) {
    EXPECT_THAT([&] { parse_address(text); }, ThrowsMessage<ConfigError>(HasSubstr("HOST:PORT"))) << text;
  }
}

TEST(Target, RoundTripsArbitraryBytes) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const Target target{.path = {"v1", bytes}, .query = {{"key", bytes}, {"key", ""}}};
  const Target parsed = parse_target(target.encode());
  EXPECT_EQ(parsed.path, target.path);
  EXPECT_EQ(parsed.query, target.query);
  EXPECT_EQ(percent_decode(percent_encode(bytes)), bytes);
}

TEST(Target, ReadsWhatBrowsersSend) {
  EXPECT_TRUE(parse_target("/").path.empty());
  EXPECT_EQ(parse_target("/a+b?q=c+d").path.at(0), "a+b");
  EXPECT_EQ(parse_target("/a+b?q=c+d").find_parameter("q"), "c d");
  EXPECT_EQ(parse_target("/?Q=1").find_parameter("q"), std::nullopt);
  EXPECT_THROW(parse_target("/%zz"), FormatError);
  EXPECT_EQ(percent_decode("%z"), std::nullopt);
}

}  // namespace
}  // namespace layby::http
