#include "http/network.hpp"

#include <gtest/gtest.h>

#include "layby/error.hpp"

namespace layby::http {
namespace {

TEST(Network, ContainsTheAddressesOfItsRange) {
  EXPECT_TRUE(Network::parse("10.1.2.77/25").contains("10.1.2.127"));
  EXPECT_FALSE(Network::parse("10.1.2.77/25").contains("10.1.2.128"));
  EXPECT_TRUE(Network::parse("10.1.2.3").contains("::ffff:10.1.2.3"));
  EXPECT_FALSE(Network::parse("10.1.2.3").contains("10.1.2.4"));
  EXPECT_TRUE(Network::parse("fd00::/8").contains("fd12::1"));
  EXPECT_FALSE(Network::parse("::1").contains(""));
}

TEST(Network, RejectsInvalidRangesAndAZeroPrefix) {
  for (const char* text :
       {"", "proxy", "10.1.2", "10.1.2.0/", "10.1.2.0/33", "10.1.2.0/8x", "::/129", "0.0.0.0/0", "::/0"}) {
    EXPECT_THROW(Network::parse(text), ConfigError) << text;
  }
}

TEST(Network, ANameThatOnlyLooksLikeLoopbackIsNot) {
  for (const char* host : {"localhost", "127.0.0.1", "127.3.2.1", "::1"}) EXPECT_TRUE(is_loopback(host)) << host;
  for (const char* host : {"127.0.0.1.example", "localhost.example", "0.0.0.0"})
    EXPECT_FALSE(is_loopback(host)) << host;
}

}  // namespace
}  // namespace layby::http
