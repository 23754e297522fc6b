#include "cli/runtime/local_ops.hpp"

#include <format>

#include "cli/io/output.hpp"
#include "cli/ops/token_file.hpp"
#include "core/logger.hpp"
#include "http/network.hpp"
#include "layby/error.hpp"

namespace layby::cli {
namespace {

/// Returns nothing for an invalid address, which the server then rejects with a better message.
std::optional<http::Url> parse_listen_url(const std::string& listen) try {
  return normalize_loopback(http::parse_url("http://" + listen));
} catch (const ConfigError&) {
  return std::nullopt;
}

}  // namespace

LocalOps::LocalOps(Broker broker, ops::ServiceOptions options) {
  const core::Logger log{options.log};
  if (const auto environment_token = get_environment_token();
      environment_token && !options.tokens.find_principal(*environment_token))
    options.tokens.add_token(*environment_token);

  const bool is_ephemeral_port = options.listen.ends_with(":0");
  std::optional<std::string> own_token;
  if (options.tokens.empty()) {
    if (const auto listen_url = parse_listen_url(options.listen); listen_url && !is_ephemeral_port)
      own_token = TokenFile::read_saved_token(*listen_url);
    if (!own_token) own_token = ops::generate_token();
    options.tokens.add_token(*own_token);
  }

  service_ = std::make_unique<ops::Service>(std::move(broker), options);
  const http::Url bound_url = http::parse_url(service_->get_url());
  const http::Url local_url = normalize_loopback(bound_url);
  url_ = local_url.get_origin();
  console_link_ = std::format("{}/{}", options.public_url ? options.public_url->get_base_url() : url_,
                              own_token ? "#token=" + http::percent_encode(*own_token) : "");
  // Redirected output is usually a log, whose readers must not gain remote operator access.
  const bool is_remotely_reachable = options.public_url || !http::is_loopback(bound_url.host);
  can_print_token_ = !options.sign_on && (is_output_terminal() || !is_remotely_reachable);
  if (own_token) token_file_ = std::make_unique<TokenFile>(local_url, *own_token, is_ephemeral_port);
  log.info("ops is serving at {}{}", url_, own_token ? "; its token is in " + token_file_->get_path().string() : "");
  if (http::is_loopback(bound_url.host)) return;
  if (!bound_url.tls) {
    log.warning(
        "ops listens on {} without TLS, so tokens and payloads travel in the clear: give --tls-cert and --tls-key, or "
        "let only a TLS proxy reach it",
        bound_url.get_authority());
  }
  if (options.alerts && !options.public_url)
    log.warning("alerts link to {}: --public-url names a better address", service_->get_url());
}

LocalOps::~LocalOps() = default;

void LocalOps::print_sign_in_link() const {
  if (!token_file_) return;
  if (can_print_token_) return print_line("Sign in to the console: " + console_link_);
  print_line("The console is at " + console_link_.substr(0, console_link_.find('#')));
}

std::string LocalOps::get_ops_option() const {
  return url_ == std::format("http://{}", ops::default_listen) ? "" : " --ops " + url_;
}

}  // namespace layby::cli
