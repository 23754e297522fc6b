#pragma once

#include <string>

#include "core/logger.hpp"
#include "ops/formats/formats.hpp"
#include "ops/view/view.hpp"

namespace layby::ops {

struct AlertChannel;

/// The dependencies that the components of one replica share. Constant while the replica runs.
struct Context {
  broker::Backend& backend;
  const Topics& topics;
  const View& view;
  const Clock& clock;
  core::Logger logger;
  /// The command topic's id, which identifies the topic that stored offsets refer to.
  std::string command_topic_id;
  /// Null without a webhook.
  AlertChannel* alerts = nullptr;
  /// The part of a failure's reason that viewers and alerts receive.
  Visibility public_visibility = Visibility::causes;
};

}  // namespace layby::ops
