#pragma once

#include <openssl/types.h>

#include "broker/kafka/settings.hpp"

namespace layby::broker::kafka {

/// Configures the CA certificates and the client certificate of `context` as librdkafka does for `settings`. Throws
/// ConfigError.
void configure_tls(SSL_CTX* context, const Settings& settings);

}  // namespace layby::broker::kafka
