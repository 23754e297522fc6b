#include "cli/options/serve_options.hpp"

#include "cli/io/text_file.hpp"
#include "layby/error.hpp"
#include "ops/alerts/formats.hpp"

namespace layby::cli {

template <>
struct ValueType<http::Url> {
  static constexpr const char* name = "URL";
  static http::Url parse(const std::string& text) { return http::parse_url(text); }
};

template <>
struct ValueType<http::Network> {
  static constexpr const char* name = "IP[/BITS]";
  static http::Network parse(const std::string& text) { return http::Network::parse(text); }
};

template <>
struct ValueType<ops::WebhookSecret> {
  static constexpr const char* name = "SECRET";
  static ops::WebhookSecret parse(const std::string& text) { return ops::WebhookSecret::parse(text); }
};

template <>
struct ValueType<ops::Alert::Kind> {
  static constexpr const char* name = "KIND";
  static ops::Alert::Kind parse(const std::string& text) { return ops::parse_alert_kind(text); }
};

void ServeOptions::add_to(Command& command) {
  command.add_option("--keep-resolved", keep_resolved_, "How long resolved entries and history are kept");
  command.add_option("--tokens", tokens_path_, "Lines of NAME ROLE TOKEN, where ROLE is viewer or operator");
  command.add_option("--tls-cert", tls_certificate_,
                     "Serve the console over HTTPS, with this PEM certificate and chain");
  command.add_option("--tls-key", tls_key_, "That certificate's key");
  command.add_option("--public-url", public_url_, "The console's public address, for links and single sign-on");
  command.add_option("--trusted-proxy", sign_on_.proxies, "Trust the identity header from this address");
  command
      .add_option("--identity-header", sign_on_.identity_header,
                  "The header in which the proxy names the user, who is a viewer")
      .set_value_name("NAME");
  command.add_option("--operator-user", sign_on_.operators, "A user who is an operator instead").set_value_name("NAME");
  command.add_option("--groups-header", sign_on_.groups_header, "The header in which the proxy lists the user's groups")
      .set_value_name("NAME");
  command.add_option("--operator-group", sign_on_.operator_groups, "A group of operators").set_value_name("NAME");
  command.add_option("--alert", alert_url_,
                     "POST alerts to this webhook, such as Slack's; LAYBY_ALERT keeps it private");
  command.add_option("--alert-secret", alert_secrets_, "Sign alerts with this whsec_ secret; or LAYBY_ALERT_SECRET");
  command.add_option("--alert-on", alert_kinds_, "Only these: parked, rejected, exhausted, outage, problem, silent")
      .set_choices({"parked", "rejected", "exhausted", "outage", "problem", "silent"});
  command.add_option("--alert-interval", alert_interval_,
                     "The minimum interval between a subscription's alerts of one kind");
}

ops::ServiceOptions ServeOptions::make_service_options() const {
  if (tls_certificate_.has_value() != tls_key_.has_value()) throw ConfigError("give both --tls-cert and --tls-key");
  if (public_url_ && (public_url_->target.contains('?') || public_url_->credentials)) {
    throw ConfigError("--public-url: give no query or password, as in https://layby.example.com");
  }
  if (!alert_url_ && (!alert_secrets_.empty() || !alert_kinds_.empty())) {
    throw ConfigError("--alert-secret and --alert-on need --alert URL");
  }
  ops::ServiceOptions service{.sign_on = make_sign_on(), .public_url = public_url_, .keep_resolved = keep_resolved_};
  if (tokens_path_) service.tokens.parse_token_file(read_settings_file(*tokens_path_), tokens_path_->string());
  if (tls_key_) service.tls = {*tls_certificate_, *tls_key_};
  if (alert_url_)
    service.alerts = {*alert_url_, alert_secrets_, {alert_interval_, {alert_kinds_.begin(), alert_kinds_.end()}}};
  return service;
}

std::optional<ops::SignOnOptions> ServeOptions::make_sign_on() const {
  if (sign_on_.groups_header.has_value() == sign_on_.operator_groups.empty()) {
    throw ConfigError("give both --groups-header and --operator-group");
  }
  const bool has_proxy = !sign_on_.proxies.empty();
  const bool has_header = !sign_on_.identity_header.empty();
  if (!has_proxy && !has_header && sign_on_.operators.empty() && !sign_on_.groups_header) return std::nullopt;
  if (!has_proxy || !has_header || !public_url_) {
    throw ConfigError("single sign-on needs --trusted-proxy, --identity-header and --public-url");
  }
  return sign_on_;
}

}  // namespace layby::cli
