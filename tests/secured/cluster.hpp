#pragma once

#include <string>

#include "layby/broker.hpp"
#include "support/process.hpp"

/// The broker of tests/kafka/secured. LAYBY_TEST_KAFKA is its open listener, which allows every operation.
namespace layby::test::secured {

inline constexpr const char* password = "correct-horse";

KafkaSettings operator+(KafkaSettings settings, const KafkaSettings& extra);

/// The path of one of its certificates or keys.
std::string get_file_path(const char* name);
/// `listener` is SSL, SASL_SSL or SASL_PLAINTEXT.
std::string get_listener_address(const char* listener);

/// Settings without a client certificate, which the SSL listener rejects.
KafkaSettings make_tls_settings();
KafkaSettings make_client_certificate_settings();
KafkaSettings make_sasl_settings(const char* mechanism, const char* user = "owner");

/// A -X option for each setting.
Strings to_flags(const KafkaSettings& settings);

/// Runs a shell script that calls Kafka's tools, as the cluster's administrator.
void run_admin_script(const std::string& script);

struct Acl {
  std::string principal;
  /// These four have the values of `layby plan --json`.
  std::string resource_type;
  std::string resource_name;
  std::string pattern_type;
  std::string operation;
};

/// Adds or removes an ACL, much faster than Kafka's tool does. The broker applies it asynchronously.
void set_acl(const Acl& acl, bool present);

}  // namespace layby::test::secured
