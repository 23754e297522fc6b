#pragma once

#include <string>

#include "cli/ops/client.hpp"
#include "cli/options/action_options.hpp"
#include "ops/api/responses/previews.hpp"

/// The previews of `layby seek` and `layby retire`.
namespace layby::cli {

/// `kind` is "seek" or "retirement".
responses::PreviewSummary fetch_preview(OpsClient& client, const SubscriptionId& subscription, std::string kind,
                                        http::Fields query = {});

/// Returns one line per caution.
std::string format_cautions(const responses::PreviewSummary& preview);

/// Prints `table` and the preview's cautions: to standard output in a dry run, and otherwise to standard error.
void print_preview(const OpsOptions& options, const ActionOptions& action, const responses::PreviewSummary& preview,
                   const std::string& table);

}  // namespace layby::cli
