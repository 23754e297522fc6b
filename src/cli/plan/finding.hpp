#pragma once

#include <string>
#include <vector>

namespace layby::cli {

struct Finding {
  enum class Level { ok, warning, fault };

  Level level = Level::ok;
  /// connection, version, security, acl, topic or subscription.
  std::string check;
  std::string message;
  /// A shell command that fixes the problem. If it is empty, `message` has the remedy.
  std::string fix{};
};

using Findings = std::vector<Finding>;

}  // namespace layby::cli
