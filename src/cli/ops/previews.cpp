#include "cli/ops/previews.hpp"

#include <print>
#include <utility>

#include "cli/io/output.hpp"
#include "cli/ops/display.hpp"
#include "core/text.hpp"

namespace layby::cli {

responses::PreviewSummary fetch_preview(OpsClient& client, const SubscriptionId& subscription, std::string kind,
                                        http::Fields query) {
  return client.get<responses::PreviewSummary>(
      {"subscriptions", subscription.service, subscription.name, std::move(kind)}, std::move(query));
}

std::string format_cautions(const responses::PreviewSummary& preview) {
  std::string text;
  for (const std::string& caution : preview.cautions) text += core::escape_control_chars(caution) + "\n";
  return text;
}

void print_preview(const OpsOptions& options, const ActionOptions& action, const responses::PreviewSummary& preview,
                   const std::string& table) {
  const std::string text = table + format_cautions(preview);
  if (!action.dry_run) {
    std::print(stderr, "{}", text);
  } else if (options.json) {
    print_response(preview);
  } else {
    write_output(text);
  }
}

}  // namespace layby::cli
