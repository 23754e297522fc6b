#include "ops/alerts/signature.hpp"

#include <format>

#include "core/ids.hpp"
#include "core/join.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::ops {

WebhookSecret WebhookSecret::parse(std::string_view text) {
  constexpr std::string_view prefix = "whsec_";
  auto bytes = text.starts_with(prefix) ? core::from_base64(text.substr(prefix.size())) : std::nullopt;
  if (!bytes || bytes->size() < 24 || bytes->size() > 64) {
    throw ConfigError(
        "a secret must be whsec_ and the base64 of 24 to 64 bytes: `echo whsec_$(openssl rand -base64 32)` makes one");
  }
  return {std::move(*bytes)};
}

http::Fields make_webhook_headers(std::string_view id, Time now, std::string_view body,
                                  std::span<const WebhookSecret> secrets) {
  const auto timestamp = std::to_string(std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count());
  http::Fields headers{{"webhook-id", std::string{id}}, {"webhook-timestamp", timestamp}};
  const std::string content = std::format("{}.{}.{}", id, timestamp, body);
  std::vector<std::string> signatures;
  for (const WebhookSecret& secret : secrets) {
    signatures.push_back("v1," + core::to_base64(core::compute_hmac_sha256(secret.bytes, content)));
  }
  if (!signatures.empty()) headers.push_back({"webhook-signature", core::join(signatures, " ")});
  return headers;
}

}  // namespace layby::ops
