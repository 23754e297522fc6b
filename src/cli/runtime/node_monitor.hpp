#pragma once

#include <string>

#include "http/server.hpp"
#include "layby/node.hpp"

namespace layby::cli {

/// Serves a node's /metrics, /healthz and /readyz. They expose no key or failure reason, and need no token.
class NodeMonitor {
 public:
  /// `node` must already have all its subscriptions, and must outlive this object. Throws what http::Server throws.
  NodeMonitor(const Node& node, const std::string& listen, const LogSink& log);

 private:
  http::Server server_;
};

}  // namespace layby::cli
