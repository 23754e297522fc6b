#include "election/codec.hpp"

#include <gmock/gmock.h>

#include "core/text.hpp"
#include "layby/error.hpp"
#include "layby/succession.hpp"

namespace layby::election {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

Lease make_lease() { return {MemberId{"m"}, {258, 3}, Time{4ms}, Time{5ms}}; }

Record with_offset(Offset offset, Record record) {
  record.offset = offset;
  return record;
}

TEST(Codec, WritesTheFixedLayouts) {
  EXPECT_EQ(core::to_hex(encode(Key{Role{"r"}, MemberId{"m"}})), "0000000000017200016d");
  EXPECT_EQ(core::to_hex(encode(Key{Role{"r"}})), "000000010001720000");
  EXPECT_EQ(core::to_hex(encode(RegistrationValue{MemberId{"m"}, Time{-1ms}})), "000000016dffffffffffffffff");
  EXPECT_EQ(core::to_hex(encode(make_lease())), "000000016d0000000000000102000300000000000000040000000000000005");
}

TEST(Codec, RejectsTruncatedAndOverlongRecords) {
  const std::string bytes = encode(make_lease());
  EXPECT_EQ(decode_lease(bytes), make_lease());
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode_lease(bytes.substr(0, size)), FormatError);
  EXPECT_THROW(decode_lease(bytes + '\0'), FormatError);
}

TEST(Codec, NamesKeepEveryCharacter) {
  const Key key{Role{" a\0b\n"s}, MemberId{"nœud"}};
  EXPECT_EQ(decode_key(encode(key)), key);
}

TEST(Codec, TermIsTheOffsetOfTheFirstLeaseAndRenewalsRepeatIt) {
  const Role role{"r"};
  const auto fold_term = [&](Record record) {
    return RoleState::fold(role, std::array{with_offset(70, std::move(record))}).term;
  };
  EXPECT_EQ(fold_term(make_lease_record(role, make_lease(), std::nullopt)), Term{70});

  Record renewal = make_lease_record(role, make_lease(), Term{12});
  EXPECT_THAT(renewal.headers, testing::ElementsAre(Header{"layby-term", "12"}));
  EXPECT_EQ(fold_term(renewal), Term{12});
  renewal.headers[0].value = "twelve";
  EXPECT_EQ(fold_term(renewal), std::nullopt);
  renewal.headers.clear();
  EXPECT_EQ(fold_term(renewal), std::nullopt);
}

TEST(Fold, OnlyTheRolesOwnLatestValuesMustDecode) {
  const Role role{"r"};
  Record own = with_offset(1, make_tombstone({role}));
  Record other = with_offset(2, make_tombstone({Role{"other"}}));
  own.value = other.value = "bad";
  std::vector records{Record{.value = "keyless"}, Record{.key = "bad"}, other};
  EXPECT_EQ(RoleState::fold(role, records), RoleState{});
  records.push_back(own);
  EXPECT_THROW(RoleState::fold(role, records), FormatError);
  records.push_back(with_offset(3, make_lease_record(role, make_lease(), std::nullopt)));
  EXPECT_EQ(RoleState::fold(role, records).lease, make_lease());
}

TEST(Token, ParsesWhatOtherClientsParse) {
  EXPECT_EQ(FencingToken::parse("+042:007"), (FencingToken{42, 7}));
  for (const char* invalid : {" 42:7", "42:7 ", "++42:7", "+-42:7", "42:32768", "9223372036854775808:0", "-1:-1"}) {
    EXPECT_THROW(FencingToken::parse(invalid), ConfigError) << invalid;
  }
}

TEST(Timing, ExtremeTimesDoNotOverflow) {
  const LeaseTiming timing{{MemberId{"m"}, {1, 0}, Time::max(), Time::max()}, {}};
  EXPECT_EQ(timing.remaining_at(Time::min()), Duration::max());
  EXPECT_EQ(timing.renew_at(), Time::max());
  EXPECT_EQ(timing.challenge_at(7), Time::max());
}

}  // namespace
}  // namespace layby::election
