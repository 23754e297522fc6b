#include "secured/cluster.hpp"

#include <cstdlib>
#include <map>
#include <stdexcept>

#include "broker/kafka/request.hpp"
#include "broker/witness.hpp"
#include "support/brokers.hpp"

namespace layby::test::secured {

KafkaSettings operator+(KafkaSettings settings, const KafkaSettings& extra) {
  settings.insert(settings.end(), extra.begin(), extra.end());
  return settings;
}

std::string get_file_path(const char* name) {
  const char* directory = std::getenv("LAYBY_TEST_SECURED");  // NOLINT(concurrency-mt-unsafe)
  if (directory == nullptr) throw std::runtime_error("LAYBY_TEST_SECURED is not set: use tests/kafka/secured with");
  return std::filesystem::path{directory} / name;
}

std::string get_listener_address(const char* listener) {
  const std::string line = read_file(get_file_path(listener));
  return line.substr(0, line.find('\n'));
}

KafkaSettings make_tls_settings() {
  return {{"bootstrap.servers", get_listener_address("SSL")},
          {"security.protocol", "SSL"},
          {"ssl.ca.location", get_file_path("ca.pem")}};
}

KafkaSettings make_client_certificate_settings() {
  return make_tls_settings() + KafkaSettings{{"ssl.certificate.location", get_file_path("client.pem")},
                                             {"ssl.key.location", get_file_path("client.key")},
                                             {"ssl.key.password", password}};
}

KafkaSettings make_sasl_settings(const char* mechanism, const char* user) {
  return make_tls_settings() + KafkaSettings{{"bootstrap.servers", get_listener_address("SASL_SSL")},
                                             {"security.protocol", "SASL_SSL"},
                                             {"sasl.mechanism", mechanism},
                                             {"sasl.username", user},
                                             {"sasl.password", password}};
}

Strings to_flags(const KafkaSettings& settings) {
  Strings flags;
  for (const auto& [name, value] : settings) flags.insert(flags.end(), {"-X", std::string{name}.append("=" + value)});
  return flags;
}

void run_admin_script(const std::string& script) {
  const TempDirectory directory;
  for (const char* tool : {"kafka-topics.sh", "kafka-acls.sh", "kafka-configs.sh"}) {
    const auto recorder =
        directory.write(tool, "#!/bin/sh\n{ printf '%s\\0' \"${0##*/}\" \"$@\"; echo; } >>\"$CALLS\"\n");
    permissions(recorder, std::filesystem::perms::owner_all);
  }
  const std::string calls = directory.path() / "calls";
  const auto check_success = [](const ProcessResult& finished) {
    if (finished.status != 0) throw std::runtime_error(finished.out + finished.err);
  };
  check_success(run_process({"sh", "-ec", "PATH=$0:$PATH\n" + script, directory.path()},
                            {.environment = {{"CALLS", calls}, {"BOOTSTRAP", get_kafka_address()}}}));
  check_success(run_process({kafka_script, "java", LAYBY_SOURCE_DIR "/tests/kafka/Tools.java", calls}));
}

void set_acl(const Acl& acl, bool present) {
  using namespace broker::kafka;
  static const std::map<std::string, rd_kafka_ResourceType_t> types{
      {"Topic", RD_KAFKA_RESOURCE_TOPIC},
      {"Group", RD_KAFKA_RESOURCE_GROUP},
      {"TransactionalId", RD_KAFKA_RESOURCE_TRANSACTIONAL_ID}};
  static const std::map<std::string, rd_kafka_AclOperation_t> operations{
      {"Read", RD_KAFKA_ACL_OPERATION_READ},
      {"Write", RD_KAFKA_ACL_OPERATION_WRITE},
      {"Describe", RD_KAFKA_ACL_OPERATION_DESCRIBE},
      {"DescribeConfigs", RD_KAFKA_ACL_OPERATION_DESCRIBE_CONFIGS}};
  const Client client{
      std::make_shared<Cluster>(KafkaSettings{{"bootstrap.servers", get_kafka_address()}}, LogSink{}), {}, {}};
  const Owned<rd_kafka_AclBinding_t, rd_kafka_AclBinding_destroy> binding{rd_kafka_AclBinding_new(
      types.at(acl.resource_type), acl.resource_name.c_str(),
      acl.pattern_type == "prefixed" ? RD_KAFKA_RESOURCE_PATTERN_PREFIXED : RD_KAFKA_RESOURCE_PATTERN_LITERAL,
      acl.principal.c_str(), "*", operations.at(acl.operation), RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, nullptr, 0)};
  const Request request{{broker::Operation::write, "change an ACL"},
                        [&](Options* options, rd_kafka_queue_t* result_queue) {
                          rd_kafka_AclBinding_t* one = binding.get();
                          (present ? rd_kafka_CreateAcls : rd_kafka_DeleteAcls)(client.get(), &one, 1, options,
                                                                                result_queue);
                        },
                        [](rd_kafka_event_t*) { return KafkaError{}; }};
  client.get_cluster().retry(request.context,
                             [&](const Deadline& deadline) { return request.send_once(client, deadline); });
}

}  // namespace layby::test::secured
