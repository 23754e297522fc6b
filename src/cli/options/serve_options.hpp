#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/command.hpp"
#include "ops/service.hpp"

namespace layby::cli {

/// The options of an ops service that `layby ops` and `layby run --console` share.
class ServeOptions {
 public:
  void add_to(Command& command);

  /// Leaves the listen address, the context and the log at their defaults. Reads the --tokens file. Throws ConfigError.
  [[nodiscard]] ops::ServiceOptions make_service_options() const;

  [[nodiscard]] bool has_alerts() const { return alert_url_.has_value(); }

 private:
  [[nodiscard]] std::optional<ops::SignOnOptions> make_sign_on() const;

  Duration keep_resolved_ = ops::ServiceOptions{}.keep_resolved;
  std::optional<std::filesystem::path> tokens_path_;
  std::optional<std::filesystem::path> tls_certificate_;
  std::optional<std::filesystem::path> tls_key_;
  std::optional<http::Url> public_url_;
  ops::SignOnOptions sign_on_;
  std::optional<http::Url> alert_url_;
  std::vector<ops::WebhookSecret> alert_secrets_;
  std::vector<ops::Alert::Kind> alert_kinds_;
  Duration alert_interval_ = ops::AlertRules{}.interval;
};

}  // namespace layby::cli
