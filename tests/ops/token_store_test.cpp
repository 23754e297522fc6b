#include "ops/access/token_store.hpp"

#include <gmock/gmock.h>

#include "layby/error.hpp"

namespace layby::ops {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(OpsTokens, AFileDefinesPrincipals) {
  TokenStore tokens;
  tokens.parse_token_file("# name role token\n\n  on-call\toperator first-secret \nwall viewer second-secret",
                          "tokens");
  EXPECT_EQ(tokens.find_principal("first-secret")->name, "on-call");
  EXPECT_EQ(tokens.find_principal("second-secret")->access, Access::view);
  EXPECT_FALSE(tokens.find_principal("first-secre"));
  EXPECT_FALSE(tokens.find_principal(""));
}

TEST(OpsTokens, AnErrorGivesTheLineNumberAndNoToken) {
  for (const std::string line : {"secret", "a secret viewer", "a viewer secret extra", "b viewer taken-secret"}) {
    EXPECT_THAT([&] { TokenStore{}.parse_token_file("a viewer taken-secret\n" + line, "tokens"); },
                ThrowsMessage<ConfigError>(AllOf(HasSubstr("tokens, line 2"), Not(HasSubstr("secret")))));
  }
  EXPECT_THROW(TokenStore{}.parse_token_file("# nothing\n", "tokens"), ConfigError);
}

}  // namespace

}  // namespace layby::ops
