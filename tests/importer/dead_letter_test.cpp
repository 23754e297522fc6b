#include "importer/dead_letter.hpp"

#include <gmock/gmock.h>

#include "layby/error.hpp"

namespace layby::importer {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using Headers = std::vector<HeaderView>;
using testing::HasSubstr;
using testing::ThrowsMessage;

DeadLetterMetadata parse_headers(const Headers& headers) {
  return parse_dead_letter({.timestamp = Time{77ms}, .value = "value", .headers = headers});
}

TEST(DeadLetter, UsesSpringsFirstOriginAndLastException) {
  const DeadLetterMetadata metadata = parse_headers({{"trace", "1"},
                                                     {"kafka_dlt-original-topic", "orders"},
                                                     {"kafka_dlt-original-partition", "\0\0\1\2"sv},
                                                     {"kafka_dlt-original-offset", "\0\0\0\1\0\0\0\xff"sv},
                                                     {"kafka_dlt-original-timestamp", "\0\0\0\0\0\0\0\5"sv},
                                                     {"kafka_dlt-exception-cause-fqcn", "Earlier"},
                                                     {"kafka_dlt-original-topic", "orders-dlt"},
                                                     {"kafka_dlt-original-partition", "\0\0\0\0"sv},
                                                     {"kafka_dlt-exception-fqcn", "Wrapper"},
                                                     {"kafka_dlt-exception-cause-fqcn", "NoStock"},
                                                     {"kafka_dlt-exception-message", "Listener failed; none left"},
                                                     {"trace", std::nullopt}});
  EXPECT_EQ(metadata.source, (ledger::PartitionOffset{"orders", 258, 0x1000000ff}));
  EXPECT_EQ(metadata.timestamp, Time{5ms});
  EXPECT_EQ(metadata.reason, "NoStock: none left");
  ASSERT_EQ(metadata.headers.size(), 2U);
  EXPECT_FALSE(metadata.headers[1].value);
}

TEST(DeadLetter, AKeyThatSpringCouldNotDecodeIsAReason) {
  EXPECT_EQ(parse_headers({{"kafka_original-topic", "orders"},
                           {"kafka_original-partition", "\0\0\0\0"sv},
                           {"kafka_original-offset", "\0\0\0\0\0\0\0\0"sv},
                           {"kafka_key-exception-fqcn", "BadKey"}})
                .reason,
            "BadKey");
}

TEST(DeadLetter, ConnectAndStreamsWriteDecimals) {
  const DeadLetterMetadata connect = parse_headers({{"__connect.errors.topic", "orders"},
                                                    {"__connect.errors.partition", "3"},
                                                    {"__connect.errors.offset", "12345678"},
                                                    {"__connect.errors.connector.name", "warehouse"},
                                                    {"__connect.errors.class.name", "JsonConverter"},
                                                    {"__connect.errors.exception.class.name", "DataException"},
                                                    {"__connect.errors.exception.message", "not JSON"}});
  EXPECT_EQ(connect.source, (ledger::PartitionOffset{"orders", 3, 12'345'678}));
  EXPECT_EQ(connect.consumer, "warehouse");
  EXPECT_EQ(connect.reason, "DataException: not JSON");
  EXPECT_EQ(connect.timestamp, Time{77ms});
  EXPECT_TRUE(connect.headers.empty());

  const DeadLetterMetadata streams = parse_headers({{"__streams.errors.exception", "Boom"},
                                                    {"__streams.errors.message", "\xff"},
                                                    {"__streams.errors.topic", "orders"},
                                                    {"__streams.errors.partition", "0"},
                                                    {"__streams.errors.offset", "9"}});
  EXPECT_EQ(streams.source.offset, 9);
  EXPECT_EQ(streams.reason, "Boom: \uFFFD");
}

TEST(DeadLetter, AnOriginThatCannotBeReadIsNotGuessed) {
  EXPECT_THAT([] { parse_headers({{"topic", "orders"}}); }, ThrowsMessage<FormatError>(HasSubstr("no header")));
  for (const std::string_view invalid_offset : {"", "-1", "1x", " 1", "99999999999999999999"}) {
    const Headers headers{{"__streams.errors.topic", "orders"},
                          {"__streams.errors.partition", "0"},
                          {"__streams.errors.offset", invalid_offset}};
    EXPECT_THAT([&] { parse_headers(headers); }, ThrowsMessage<FormatError>(HasSubstr("__streams.errors.offset")))
        << invalid_offset;
  }
  const Headers decimal{{"kafka_original-topic", "orders"}, {"kafka_original-partition", "0"}};
  EXPECT_THAT([&] { parse_headers(decimal); }, ThrowsMessage<FormatError>(HasSubstr("not a binary number")));
}

}  // namespace
}  // namespace layby::importer
