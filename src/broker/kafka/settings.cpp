#include "broker/kafka/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <vector>

#include <boost/algorithm/string/replace.hpp>
#include <unistd.h>

#include "broker/kafka/setting_error.hpp"
#include "core/spelling.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::broker::kafka {
namespace {

constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyz0123456789._";

/// A property that layby sets itself.
struct ReservedSetting {
  std::string_view name;
  std::string_view reason;
  /// A value that equals layby's own, and so is accepted.
  std::string_view accepted_value{};
};

constexpr std::string_view durability_reason = "every write waits for all replicas";
constexpr std::string_view ordering_reason = "a retried write must be neither duplicated nor reordered";
constexpr std::string_view fencing_reason = "each role has its own transactions";
constexpr std::string_view position_reason = "layby keeps its own positions and never skips records";
constexpr std::string_view timeout_reason = "layby sets each timeout itself";
constexpr std::string_view reporting_reason = "layby must receive every delivery report and error";

constexpr auto reserved_settings = std::to_array<ReservedSetting>({
    {"acks", durability_reason, "all"},
    {"request.required.acks", durability_reason, "all"},
    {"enable.idempotence", ordering_reason, "true"},
    {"max.in.flight", ordering_reason},
    {"max.in.flight.requests.per.connection", ordering_reason},
    {"retries", ordering_reason},
    {"message.send.max.retries", ordering_reason},
    {"queuing.strategy", ordering_reason},
    {"transactional.id", fencing_reason},
    {"transaction.timeout.ms", fencing_reason},
    {"isolation.level", "aborted records must not be delivered", "read_committed"},
    {"group.id", "layby joins no consumer group"},
    {"auto.offset.reset", position_reason, "error"},
    {"enable.auto.commit", position_reason, "false"},
    {"auto.commit.enable", position_reason, "false"},
    {"enable.auto.offset.store", position_reason, "false"},
    {"enable.partition.eof", position_reason, "true"},
    {"allow.auto.create.topics", "a mistyped or deleted topic must not appear empty", "false"},
    {"message.max.bytes", "only the topic's own limit applies"},
    {"message.timeout.ms", timeout_reason},
    {"delivery.timeout.ms", timeout_reason},
    {"socket.timeout.ms", timeout_reason},
    {"fetch.wait.max.ms", timeout_reason},
    {"delivery.report.only.error", reporting_reason, "false"},
    {"enabled_events", reporting_reason},
    {"log.queue", reporting_reason, "false"},
    {"log_level", reporting_reason},
    {"test.mock.num.brokers", "the mock cluster neither fences nor stores"},
});

const ReservedSetting* find_reserved(std::string_view name) {
  if (name.starts_with("topic.")) name.remove_prefix(std::string_view{"topic."}.size());
  const auto* setting = std::ranges::find(reserved_settings, name, &ReservedSetting::name);
  return setting == reserved_settings.end() ? nullptr : setting;
}

bool is_secret(std::string_view name) {
  constexpr auto secret_markers =
      std::to_array({"password", "passphrase", "secret", "key.pem", "jaas", "oauthbearer.config"});
  return std::ranges::any_of(secret_markers, [&](const char* marker) { return name.contains(marker); });
}

/// Candidates for correcting the unknown `name`. librdkafka enumerates only the properties that have a default, so each
/// name within one edit of `name` is tested too.
std::vector<std::string> find_candidate_names(const std::string& name) {
  constexpr std::size_t max_name_length = 64;
  const Conf conf{rd_kafka_conf_new()};
  std::vector<std::string> names;
  std::size_t dump_size = 0;
  const char** dump = rd_kafka_conf_dump(conf.get(), &dump_size);
  for (std::size_t index = 0; index < dump_size; index += 2) names.emplace_back(dump[index]);
  rd_kafka_conf_dump_free(dump, dump_size);
  if (name.size() > max_name_length) return names;

  const auto add_if_known = [&](const std::string& candidate) {
    if (rd_kafka_conf_set(conf.get(), candidate.c_str(), "", nullptr, 0) != RD_KAFKA_CONF_UNKNOWN) {
      names.push_back(candidate);
    }
  };
  for (std::size_t index = 0; index <= name.size(); ++index) {
    add_if_known(std::string{name}.erase(index, 1));
    if (index + 1 < name.size()) add_if_known(std::string{name}.replace(index, 2, {name[index + 1], name[index]}));
    for (const char character : name_characters) {
      add_if_known(std::string{name}.insert(index, 1, character));
      add_if_known(std::string{name}.replace(index, 1, 1, character));
    }
  }
  return names;
}

const KafkaSettings& get_common_defaults() {
  static const KafkaSettings defaults{
      {"client.id", "layby"},
      // Connecting on demand adds up to half a second to a new client's first request.
      {"enable.sparse.connections", "false"},
      {"socket.nagle.disable", "true"},
      {"socket.keepalive.enable", "true"},
      {"reconnect.backoff.ms", "50"},
      {"reconnect.backoff.max.ms", "1000"},
      {"retry.backoff.ms", "5"},
      {"topic.metadata.refresh.fast.interval.ms", "5"},
      // How long a topic may be unknown before it counts as missing.
      {"topic.metadata.propagation.max.ms", "3000"},
      {"log.thread.name", "false"},
      {"enable.metrics.push", "false"},
      {"allow.auto.create.topics", "false"},
  };
  return defaults;
}

/// Returns false for a reserved setting with its accepted value. Throws ConfigError for an invalid setting.
bool validate_setting(const std::string& name, const std::string& value) {
  if (const auto invalid_index = name.find_first_not_of(name_characters); invalid_index != std::string::npos) {
    // The rest may be a password that lacks its '='.
    throw ConfigError(std::format("wrong Kafka setting '{}...': write name=value, with the name in lowercase",
                                  core::escape_control_chars(name.substr(0, invalid_index + 1))));
  }
  if (value.contains('\0')) {
    throw ConfigError(
        std::format("the Kafka setting {} contains a NUL byte; remove it", core::escape_control_chars(name)));
  }
  const ReservedSetting* rule = find_reserved(name);
  if (rule != nullptr && (rule->accepted_value.empty() || value != rule->accepted_value)) {
    throw ConfigError(std::format("the Kafka setting {} cannot be changed, because {}; remove it", name, rule->reason));
  }
  return rule == nullptr;
}

}  // namespace

Settings::Settings(const KafkaSettings& user) {
  const Conf scratch_conf{rd_kafka_conf_new()};
  for (std::size_t i = 0; i < user.size(); ++i) {
    try {
      if (validate_setting(user[i].first, user[i].second)) apply(scratch_conf.get(), {user_.emplace_back(user[i])});
    } catch (const ConfigError& error) {
      throw SettingError(error.what(), i);
    }
  }
  // libcurl, which fetches OAuth tokens, does not read this variable as OpenSSL does.
  const char* ca_file = std::getenv("SSL_CERT_FILE");  // NOLINT(concurrency-mt-unsafe): OpenSSL reads it too
  const auto is_ca_setting = [](const auto& setting) { return setting.first.starts_with("https.ca."); };
  const auto is_token_endpoint = [](const auto& setting) { return setting.first.ends_with(".token.endpoint.url"); };
  if (ca_file != nullptr && access(ca_file, R_OK) == 0 && std::ranges::any_of(user_, is_token_endpoint) &&
      std::ranges::none_of(user_, is_ca_setting)) {
    user_.emplace_back("https.ca.location", ca_file);
  }
  resolved_ = make_conf({});
  if (const std::string servers = get("bootstrap.servers");
      servers.empty() || servers.find_first_of("\"'@") != std::string::npos) {
    throw ConfigError("no valid Kafka address: set bootstrap.servers to host:port, without quotes or a user name");
  }
}

Conf Settings::make_conf(const ClientProfile& profile) const {
  Conf conf{rd_kafka_conf_new()};
  for (const KafkaSettings* layer : {&get_common_defaults(), &profile.defaults, &user_, &profile.overrides}) {
    apply(conf.get(), *layer);
  }
  return conf;
}

void Settings::apply(rd_kafka_conf_t* conf, const KafkaSettings& settings) const {
  std::array<char, 512> error_text{};
  for (const auto& [name, value] : settings) {
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error_text.data(), error_text.size());
    if (result == RD_KAFKA_CONF_OK) continue;
    throw ConfigError(
        std::format("wrong Kafka setting: {}{}; librdkafka's CONFIGURATION.md lists names and values",
                    core::escape_control_chars(redact(error_text.data())),
                    result == RD_KAFKA_CONF_UNKNOWN ? core::format_suggestion(name, find_candidate_names(name)) : ""));
  }
}

std::string Settings::get(const char* name) const {
  std::size_t size = 0;
  if (rd_kafka_conf_get(resolved_.get(), name, nullptr, &size) != RD_KAFKA_CONF_OK || size == 0) return {};
  std::string value(size, '\0');
  rd_kafka_conf_get(resolved_.get(), name, value.data(), &size);
  value.resize(size - 1);
  return value;
}

std::string Settings::redact(std::string text) const {
  // Replacing a shorter secret would also hit ordinary words, and so reveal it.
  constexpr std::size_t min_secret_length = 6;
  for (const auto& [name, value] : user_) {
    const bool secret = is_secret(name) || value.contains("PRIVATE KEY");
    if (secret && value.size() >= min_secret_length) boost::algorithm::replace_all(text, value, "[redacted]");
  }
  return text;
}

}  // namespace layby::broker::kafka
