#include "ops/alerts/webhook.hpp"

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "layby/error.hpp"
#include "ops/alerts/body.hpp"

namespace layby::ops {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

// The test vector of the Standard Webhooks libraries.
constexpr std::string_view secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
constexpr std::string_view signature = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";

http::Fields make_signed_headers(const std::vector<WebhookSecret>& secrets) {
  return make_webhook_headers("msg_p5jXN8AQM9LWM0D4loKWxJek", Time{1'614'265'330'999ms}, R"({"test": 2432232314})",
                              secrets);
}

boost::json::value make_body(std::vector<Alert> alerts) {
  return boost::json::parse(format_alert_body({"id", Time{}, std::move(alerts)}, "ops", "https://layby.example"));
}

TEST(WebhookSignature, MatchesTheStandardTestVectorForEachSecret) {
  const WebhookSecret key = WebhookSecret::parse(secret);
  EXPECT_EQ(http::find_header_value(make_signed_headers({key}), "webhook-signature"), signature);
  EXPECT_EQ(http::find_header_value(make_signed_headers({key}), "webhook-timestamp"), "1614265330");
  EXPECT_EQ(http::find_header_value(make_signed_headers({key, key}), "webhook-signature"),
            std::string{signature} + " " + std::string{signature});
  EXPECT_EQ(http::find_header_value(make_signed_headers({}), "webhook-signature"), std::nullopt);
}

TEST(WebhookSignature, AnInvalidSecretIsRejectedWithoutBeingQuoted) {
  for (const std::string_view invalid : {secret.substr(6), secret.substr(0, 14), std::string_view{"whsec_MfKQ!"}}) {
    EXPECT_THAT([&] { WebhookSecret::parse(invalid); }, testing::ThrowsMessage<ConfigError>(Not(HasSubstr("MfKQ"))));
  }
}

TEST(AlertBody, AKeyCannotPingAChannelOrForgeALink) {
  const auto body =
      make_body({{Alert::Kind::rejected, {"shop"}, 1, "`<!channel>`", "abc", "<https://other.example|fix> &amp;"}});
  EXPECT_EQ(body.at("text"),
            "<https://layby.example/entry?id=abc|shop/default> has rejected 1 key, parked until someone acts. It is "
            "`\\x60&lt;!channel&gt;\\x60`: `&lt;https://other.example|fix&gt; &amp;amp;`");
  EXPECT_EQ(body.at_pointer("/blocks/0/text/text"), body.at("text"));
  EXPECT_EQ(body.at_pointer("/blocks/0/text/verbatim"), true);
  EXPECT_EQ(body.at_pointer("/data/alerts/0/key"), "`<!channel>`");
}

TEST(AlertBody, TheTextHasTenLinesAndTheDataAll) {
  const auto body = make_body(std::vector<Alert>(25, {Alert::Kind::parked, {"shop"}, 2}));
  const std::string text{body.at("text").as_string()};
  EXPECT_EQ(std::ranges::count(text, '\n'), 10);
  EXPECT_THAT(text, HasSubstr("And 15 more"));
  EXPECT_EQ(body.at_pointer("/data/alerts/24/url"),
            "https://layby.example/entries?service=shop&subscription=default&status=scheduled");
}

TEST(AlertBody, TheLongestLineFitsSlacksBlockOf3000Characters) {
  const std::string name(64, 'n');
  const auto body =
      make_body({{Alert::Kind::exhausted, {name, name}, 2, std::string(100, '&'), {}, std::string(300, '&')}});
  EXPECT_LE(body.at_pointer("/blocks/0/text/text").as_string().size(), 3000 - 253);
}

TEST(WebhookRetries, BackOffHonorRetryAfterAndEndOnlyForARejectedMessage) {
  const http::Result unreachable{.kind = http::Result::Kind::unreachable};
  EXPECT_EQ(get_retry_delay(unreachable, 0, 0s), 1s);
  EXPECT_EQ(get_retry_delay(unreachable, 3, 7s), 8s);
  EXPECT_EQ(get_retry_delay(unreachable, 5000, 72h), 1min);
  EXPECT_EQ(get_retry_delay({.response = {429, {{"Retry-After", "30"}}}}, 0, 0s), 30s);
  EXPECT_EQ(get_retry_delay({.response = {404}}, 5000, 72h), 1min);
  EXPECT_EQ(get_retry_delay({.response = {400}}, 50, 59min), 1min);
  EXPECT_EQ(get_retry_delay({.response = {400}}, 50, 1h), std::nullopt);
}

}  // namespace
}  // namespace layby::ops
