#include "ops/alerts/body.hpp"

#include <format>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "core/join.hpp"
#include "core/time.hpp"
#include "ops/alerts/formats.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;

constexpr std::size_t max_lines = 10;

/// Slack's mentions and links all start with '<'. A backtick would end the code span that keeps the rest from markup.
std::string escape_for_slack(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    escaped += character == '&'   ? "&amp;"
               : character == '<' ? "&lt;"
               : character == '>' ? "&gt;"
               : character == '`' ? "\\x60"
                                  : std::string{character};
  }
  return escaped;
}

std::string format_code_span(std::string_view text) {
  return text.empty() ? "(empty)" : "`" + escape_for_slack(text) + "`";
}

std::string describe_alert(const Alert& alert) {
  const bool is_singular = alert.count == 1;
  const std::string keys = std::format("{} {}", alert.count, is_singular ? "key" : "keys");
  const std::string shards = std::format("{} {}", alert.count, is_singular ? "shard" : "shards");
  switch (alert.kind) {
    case Alert::Kind::silent:
      return std::format("has gone silent: no heartbeat from {}", shards);
    case Alert::Kind::problem:
      return std::format("has a problem that needs an operator, on {}", shards);
    case Alert::Kind::outage:
      return std::format("has an outage: its handler is down, on {}", shards);
    case Alert::Kind::exhausted:
      return std::format("has run out of retries for {}, parked until someone acts", keys);
    case Alert::Kind::rejected:
      return std::format("has rejected {}, parked until someone acts", keys);
    case Alert::Kind::parked:
      return std::format("has parked {}, to be retried", keys);
    case Alert::Kind::silent_over:
      return "is reporting again";
    case Alert::Kind::problem_over:
      return "no longer has its problem";
    case Alert::Kind::outage_over:
      return "has its handler back";
    case Alert::Kind::cleared:
      break;
  }
  return "has no parked keys any more";
}

std::string make_console_url(const Alert& alert, std::string_view console) {
  const bool needs_attention = alert.kind == Alert::Kind::exhausted || alert.kind == Alert::Kind::rejected;
  if (!needs_attention && alert.kind != Alert::Kind::parked) return std::format("{}/", console);
  if (alert.count == 1 && alert.entry) return std::format("{}/entry?id={}", console, *alert.entry);
  return std::format("{}/entries?service={}&subscription={}&status={}", console, alert.subscription.service,
                     alert.subscription.name, needs_attention ? "attention" : "scheduled");
}

std::string format_line(const Alert& alert, std::string_view console) {
  std::string line = std::format("<{}|{}> {}", escape_for_slack(make_console_url(alert, console)),
                                 alert.subscription.text(), describe_alert(alert));
  if (alert.key) line += std::format(". {} is {}", alert.count == 1 ? "It" : "The first", format_code_span(*alert.key));
  return alert.reason ? std::format("{}: {}", line, format_code_span(*alert.reason)) : line + ".";
}

}  // namespace

std::string format_alert_body(const AlertMessage& message, std::string_view context, std::string_view console) {
  std::vector<std::string> lines;
  json::array alerts;
  for (const Alert& alert : message.alerts) {
    if (lines.size() < max_lines) lines.push_back(format_line(alert, console));
    alerts.emplace_back(to_json(alert)).get_object()["url"] = make_console_url(alert, console);
  }
  if (alerts.size() > max_lines) {
    lines.push_back(std::format("<{}/|And {} more.>", escape_for_slack(console), alerts.size() - max_lines));
  }
  // Slack shows blocks instead of `text`. Only a block can disable the linking of URLs in a key or a reason.
  json::array blocks;
  for (const std::string& line : lines) {
    blocks.push_back({{"type", "section"}, {"text", {{"type", "mrkdwn"}, {"text", line}, {"verbatim", true}}}});
  }
  return json::serialize(json::object{{"type", "layby.alerts"},
                                      {"timestamp", core::format_time(message.at)},
                                      {"data", {{"context", context}, {"alerts", std::move(alerts)}}},
                                      {"text", core::join(lines, "\n")},
                                      {"blocks", std::move(blocks)},
                                      {"unfurl_links", false},
                                      {"unfurl_media", false}});
}

}  // namespace layby::ops
