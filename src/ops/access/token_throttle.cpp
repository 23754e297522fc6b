#include "ops/access/token_throttle.hpp"

#include <algorithm>

#include <arpa/inet.h>
#include <netinet/in.h>

#include "ops/http_error.hpp"

namespace layby::ops {
namespace {

/// One IPv6 host can use every address of its /64.
std::string get_client_key(const std::string& peer) {
  in6_addr address{};
  if (inet_pton(AF_INET6, peer.c_str(), &address) != 1 || IN6_IS_ADDR_V4MAPPED(&address)) return peer;
  return {reinterpret_cast<const char*>(address.s6_addr), 8};
}

}  // namespace

bool TokenThrottle::is_throttled(const std::string& peer, Time now) {
  const core::Lock lock{mutex_};
  return get_client(peer, now).is_throttled(now);
}

bool TokenThrottle::record_failure(const std::string& peer, Time now) {
  const core::Lock lock{mutex_};
  Client& client = get_client(peer, now);
  const bool was_throttled = client.is_throttled(now);
  client.refilled_at =
      std::min(std::max(client.refilled_at, now) + refill_interval, now + (failure_burst + 1) * refill_interval);
  return !was_throttled && client.is_throttled(now);
}

std::shared_ptr<void> TokenThrottle::reserve_delay(const std::string& peer, Time now) {
  const core::Lock lock{mutex_};
  Client& client = get_client(peer, now);
  if (client.delayed_count >= max_delayed_per_client || delayed_count_ >= max_delayed) {
    throw HttpError(429, "too many requests with invalid tokens from this address; the token was not checked");
  }
  ++client.delayed_count;
  ++delayed_count_;
  return {&client, [this](Client* delayed) {
            const core::Lock release_lock{mutex_};
            --delayed->delayed_count;
            --delayed_count_;
          }};
}

TokenThrottle::Client& TokenThrottle::get_client(const std::string& peer, Time now) {
  if (now >= next_cleanup_) {
    next_cleanup_ = now + refill_interval;
    std::erase_if(clients_,
                  [&](const auto& item) { return item.second.refilled_at <= now && item.second.delayed_count == 0; });
  }
  const std::string key = get_client_key(peer);
  return clients_.size() < max_clients || clients_.contains(key) ? clients_[key] : overflow_;
}

}  // namespace layby::ops
