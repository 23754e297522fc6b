#pragma once

#include <span>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "layby/clock.hpp"

namespace layby::ops {

/// The key of a Standard Webhooks signature.
struct WebhookSecret {
  std::string bytes;

  /// Reads whsec_ and the base64 of 24 to 64 bytes. Throws ConfigError, whose message never holds the text.
  static WebhookSecret parse(std::string_view text);
};

/// The Standard Webhooks headers of one attempt, with a signature for each secret.
http::Fields make_webhook_headers(std::string_view id, Time now, std::string_view body,
                                  std::span<const WebhookSecret> secrets);

}  // namespace layby::ops
