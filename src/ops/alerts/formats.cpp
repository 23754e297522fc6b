#include "ops/alerts/formats.hpp"

#include <format>

#include "layby/error.hpp"
#include "ops/formats/stored_json.hpp"

namespace layby::ops {
namespace {

bool is_recovery(Alert::Kind kind) {
  using enum Alert::Kind;
  return kind == silent_over || kind == problem_over || kind == outage_over || kind == cleared;
}

}  // namespace

Alert::Kind parse_alert_kind(const std::string& name) {
  Alert::Kind kind{};
  if (!boost::describe::enum_from_string(name.c_str(), kind) || is_recovery(kind)) {
    throw ConfigError(std::format("'{}' is not parked, rejected, exhausted, outage, problem or silent", name));
  }
  return kind;
}

boost::json::value to_json(const Alert& alert) { return ledger::to_json(alert); }

}  // namespace layby::ops
