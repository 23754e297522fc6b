#pragma once

#include <string>

#include <boost/json/fwd.hpp>

#include "ops/alerts/alert.hpp"

namespace layby::ops {

/// Parses the name of a kind that is not a recovery. Throws ConfigError.
Alert::Kind parse_alert_kind(const std::string& name);

/// The JSON of the webhook and of the log.
boost::json::value to_json(const Alert& alert);

}  // namespace layby::ops
