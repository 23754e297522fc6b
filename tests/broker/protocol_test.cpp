#include <gtest/gtest.h>
#include <openssl/evp.h>

#include "broker/kafka/protocol/messages.hpp"
#include "broker/kafka/protocol/scram.hpp"
#include "core/text.hpp"

namespace layby::broker::kafka {
namespace {

std::string parse_hex(std::string hex) {
  std::erase(hex, ' ');
  return core::from_hex(hex).value();
}

TEST(Protocol, ATruncatedResponseIsRefused) {
  const std::string body =
      parse_hex("00000000 02 0000 0272 06456d707479 00002710 ffffffffffffffff 00000000000003e8 0007");
  EXPECT_EQ(protocol::parse_describe_transaction(body).value().epoch, (Epoch{1000, 7}));
  for (std::size_t length = 0; length < body.size(); ++length) {
    EXPECT_THROW(protocol::parse_describe_transaction(body.substr(0, length)), RefusedError) << length;
  }
}

TEST(Protocol, OversizedLengthsAreRefused) {
  EXPECT_THROW(protocol::parse_response_length("HTTP"), KafkaException);
  EXPECT_THROW(protocol::parse_api_versions(parse_hex("0000 7fffffff")), RefusedError);
  EXPECT_THROW(protocol::parse_sasl_authenticate(parse_hex("0000 ffff fffffffe")), RefusedError);
  EXPECT_THROW(protocol::parse_describe_transaction(parse_hex("00000000 ffffffffffffffffffffff")), RefusedError);
}

TEST(Protocol, AnErrorThatLibrdkafkaDoesNotKnowIsUnknown) {
  for (const char* response : {"0100", "ff3d"}) {
    try {
      protocol::parse_api_versions(parse_hex(response));
      ADD_FAILURE() << response;
    } catch (const KafkaException& error) {
      EXPECT_EQ(error.get_error().code, RD_KAFKA_RESP_ERR_UNKNOWN);
    }
  }
}

TEST(Protocol, SkipsTaggedFieldsAndChecksTheCorrelation) {
  const std::string response = parse_hex("00000005 01 09 02 abcd") + "body";
  EXPECT_EQ(protocol::parse_response_body(protocol::make_describe_transaction_request("r"), 5, response), "body");
  EXPECT_THROW(protocol::parse_response_body(protocol::make_describe_transaction_request("r"), 6, response),
               KafkaException);
}

// The example of RFC 7677.
TEST(Scram, ProvesThePasswordAndChecksTheServer) {
  Scram scram{EVP_sha256(), "user", "pencil", "rOprNGfwEbeRWgbNEkqO"};
  const std::string nonce = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
  EXPECT_EQ(scram.get_first_message(), "n,,n=user,r=rOprNGfwEbeRWgbNEkqO");
  EXPECT_EQ(scram.make_final_message(nonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096"),
            "c=biws," + nonce + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
  EXPECT_NO_THROW(scram.verify_server_signature("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="));
  EXPECT_THROW(scram.verify_server_signature("v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="), KafkaException);
  EXPECT_THROW(scram.verify_server_signature(""), KafkaException);
}

TEST(Scram, RefusesAnInvalidChallengeAndEscapesTheName) {
  Scram scram{EVP_sha512(), "a=b,c", "pencil", "ours"};
  EXPECT_EQ(scram.get_first_message(), "n,,n=a=3Db=2Cc,r=ours");
  for (const char* challenge : {"", "r=theirs,s=c2FsdA==,i=4096", "r=ours1,s=c2FsdA==,i=1",
                                "r=ours1,s=c2FsdA==,i=2000000000", "r=ours1,s=!,i=4096"}) {
    EXPECT_THROW(scram.make_final_message(challenge), KafkaException) << challenge;
  }
}

}  // namespace
}  // namespace layby::broker::kafka
