#include <format>
#include <mutex>
#include <thread>

#include <gmock/gmock.h>

#include "broker/kafka/protocol/socket.hpp"
#include "secured/cluster.hpp"
#include "support/brokers.hpp"
#include "support/wait.hpp"

namespace layby::broker {
namespace {

using namespace std::chrono_literals;
using namespace test::secured;
using test::make_unique_name;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;
using testing::Value;

constexpr const char* wrong_password = "wrong-battery";

void expect_works(const KafkaSettings& settings) {
  const Broker broker = layby::kafka(settings);
  const std::string name = make_unique_name("secured");
  broker.create_topic(name, 1);
  const auto writer = broker.backend()->acquire_epoch(name, {});
  writer->commit(std::vector{Record{.topic = name, .value = "v"}});
  EXPECT_EQ(broker.backend()->find_current_epoch(name), writer->get_epoch());
  EXPECT_EQ(test::read_all(broker, name).size(), 1);
}

/// Runs on its own thread, since some of these failures take the client's whole timeout.
std::jthread expect_fails(const KafkaSettings& settings, const char* cause, const char* remedy) {
  return std::jthread{[=] {
    std::mutex mutex;
    std::string log;
    const auto has_no_secret = AllOf(Not(HasSubstr(password)), Not(HasSubstr(wrong_password)));
    const auto find = [&] {
      layby::kafka(settings + KafkaSettings{{"debug", "all"}},
                   [&](LogLevel, std::string_view line) {
                     const std::scoped_lock lock{mutex};
                     log += line;
                   })
          .backend()
          ->find_topic("any");
    };
    // ThrowsMessage would explain a failure by a second call, and not by the one that failed.
    std::string message = "it did not fail";
    try {
      find();
    } catch (const BrokerError& error) {
      message = error.what();
    }
    EXPECT_THAT(message, AllOf(HasSubstr("127.0.0.1:"), HasSubstr(cause), HasSubstr(remedy), has_no_secret));
    EXPECT_TRUE(testing::Value(log, has_no_secret));
  }};
}

TEST(Secured, EveryLoginWorks) {
  expect_works(make_client_certificate_settings());
  expect_works(make_tls_settings() + KafkaSettings{{"ssl.keystore.location", get_file_path("client.p12")},
                                                   {"ssl.keystore.password", password}});
  expect_works({{"bootstrap.servers", get_listener_address("SSL")},
                {"security.protocol", "ssl"},
                {"ssl.ca.pem", test::read_file(get_file_path("ca.pem"))},
                {"ssl.certificate.pem", test::read_file(get_file_path("client.pem"))},
                {"ssl.key.pem", test::read_file(get_file_path("client.key"))},
                {"ssl.key.password", password}});
  for (const char* mechanism : {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}) expect_works(make_sasl_settings(mechanism));
  expect_works(make_sasl_settings("SCRAM-SHA-512") +
               KafkaSettings{{"bootstrap.servers", get_listener_address("SASL_PLAINTEXT")},
                             {"security.protocol", "SASL_PLAINTEXT"}});
}

TEST(Secured, EveryCommandTakesEachLoginAndKeepsItsSecret) {
  for (const KafkaSettings& login : {make_client_certificate_settings(), make_sasl_settings("PLAIN"),
                                     make_sasl_settings("SCRAM-SHA-256"), make_sasl_settings("SCRAM-SHA-512")}) {
    std::string lines;
    for (const auto& [name, value] : login + KafkaSettings{{"debug", "conf,security,broker"}}) {
      lines += std::format("{}={}\n", name, value);
    }
    const test::ProcessOptions user{
        .input = "a:1\n",
        .environment = {
            {"LAYBY_KAFKA_SETTING", lines}, {"LAYBY_TOKEN", "an-operators-long-token"}, {"LAYBY_LOG_LEVEL", "debug"}}};
    const auto expect = [&](const test::Strings& words, const std::string& output, int status = 0) {
      const test::ProcessResult finished = test::run_process(test::make_layby_command(words), user);
      EXPECT_EQ(finished.status, status) << words.front() << ": " << finished.err;
      EXPECT_THAT(finished.out, HasSubstr(output)) << words.front();
      EXPECT_EQ((finished.out + finished.err).find(password), std::string::npos) << words.front();
    };
    const std::string name = make_unique_name("secured");
    expect({"produce", "--topic", name, "--partitions", "1", "-K", ":"}, "");
    expect({"consume", "--topic", name, "--exit"}, "1\n");
    expect({"run", "--service", name, "--topic", name, "--start", "earliest", "--until-idle", "--exec", "env"},
           "LAYBY_RECORD_KEY=a");
    expect({"run", "--service", name, "--topic", name, "--until-idle", "--exec", "true", "--context", name, "--console",
            "127.0.0.1:0"},
           "handled 0");
    expect({"doctor", "--service", name, "--topic", name}, "0 faults");
    expect({"elect", name, "--", "env"}, "LAYBY_TERM=");
    expect({"role", "describe", name}, "is at");
    expect({"status", "-X", std::string{"sasl.password="} + password}, "", 2);
    expect({"role", "list", "-X", std::string{"sasl.password:"} + password + "="}, "", 2);
  }
}

TEST(Secured, ADenialNamesTheMissingAcl) {
  const Broker guest = layby::kafka(make_sasl_settings("PLAIN", "guest"), {});
  Backend& backend = *guest.backend();
  const std::vector<TopicPartition> any{{"any", 0}};
  const auto throws_missing_acl = [](const std::string& acl) {
    return ThrowsMessage<RefusedError>(AllOf(HasSubstr(" any"), HasSubstr("lacks the ACL " + acl)));
  };
  EXPECT_THAT([&] { backend.find_topic("any"); }, throws_missing_acl("Describe on the topic"));
  EXPECT_THAT([&] { backend.get_bounds(any[0], Isolation::committed); }, throws_missing_acl("Describe on the topic"));
  EXPECT_THAT([&] { backend.get_topic_settings("any"); }, throws_missing_acl("DescribeConfigs on the topic"));
  EXPECT_THAT([&] { guest.produce(std::vector{Record{.topic = "any"}}); }, throws_missing_acl("Write on the topic"));
  EXPECT_THAT([&] { backend.acquire_epoch("any", {}); }, throws_missing_acl("Write on the transactional id"));
  EXPECT_THAT([&] { backend.find_current_epoch("any"); }, throws_missing_acl("Describe on the transactional id"));
  EXPECT_THAT([&] { backend.get_group_offsets("any", any); }, throws_missing_acl("Describe on the group"));

  const std::string visible_topic = make_unique_name("any");
  set_acl({"User:guest", "Topic", visible_topic, "literal", "Describe"}, true);
  ASSERT_TRUE(
      test::wait_until([&] { return !Value([&] { backend.find_topic(visible_topic); }, testing::Throws<Error>()); }));
  EXPECT_THAT([&] { guest.create_topic(visible_topic, 1); }, throws_missing_acl("Create on the topic"));
  const Broker owner = layby::kafka(make_client_certificate_settings());
  owner.create_topic(visible_topic, 1);
  owner.produce(std::vector{Record{.topic = visible_topic}});
  EXPECT_THAT([&] { test::read_all(guest, visible_topic); }, throws_missing_acl("Read on the topic"));
}

TEST(Secured, EveryFailedLoginNamesItsCause) {
  const int tls_port = std::stoi(get_listener_address("SSL").substr(get_listener_address("SSL").find(':') + 1));
  // layby's own connections check the broker's certificate as librdkafka's do.
  const KafkaSettings wrong_ca_settings =
      make_client_certificate_settings() + KafkaSettings{{"ssl.ca.location", get_file_path("stranger.pem")}};
  const auto handshake = [&](const char* host, const KafkaSettings& settings) {
    const kafka::Socket socket{{host, tls_port}, kafka::Settings{settings}, kafka::Deadline{30s}};
  };
  const auto unverified = ThrowsMessage<kafka::KafkaException>(HasSubstr("certificate verify failed"));
  EXPECT_THAT([&] { handshake("127.0.0.1", wrong_ca_settings); }, unverified);
  EXPECT_THAT([&] { handshake("localhost", make_client_certificate_settings()); }, unverified);
  EXPECT_NO_THROW(handshake("localhost", make_client_certificate_settings() +
                                             KafkaSettings{{"ssl.endpoint.identification.algorithm", "none"}}));

  const KafkaSettings mistyped{{"sasl.password", wrong_password}};
  const std::array failures{
      expect_fails(make_sasl_settings("PLAIN") + mistyped, "Authentication failed", "sasl.password"),
      expect_fails(make_sasl_settings("SCRAM-SHA-256") + mistyped, "Authentication failed", "sasl.password"),
      expect_fails(wrong_ca_settings, "certificate verify failed", "ssl.ca.location"),
      expect_fails(make_tls_settings(), "SSL", "the client's certificate"),
      expect_fails({{"bootstrap.servers", get_listener_address("SSL")}}, "/bootstrap: ", "security.protocol"),
      expect_fails({{"bootstrap.servers", get_listener_address("SASL_PLAINTEXT")}},
                   "/bootstrap: ", "security.protocol"),
  };
}

}  // namespace
}  // namespace layby::broker
