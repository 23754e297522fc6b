#include "subscription/outputs/output_validator.hpp"

#include <algorithm>
#include <format>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "broker/validation.hpp"

namespace layby::subscription {
namespace {

/// Older metadata fails no call, since someone may have fixed the topic. This also limits the rate of lookups.
constexpr Duration max_failure_age{1'000};
/// A transaction that has written to an unavailable partition can neither commit nor abort, so older health passes no
/// call. It is refreshed in the background at half this age.
constexpr Duration max_health_age{1'000};

}  // namespace

OutputValidator::OutputValidator(std::shared_ptr<broker::Backend> backend)
    : backend_(std::move(backend)), dry_runner_(*backend_), topics_(*backend_) {}

void OutputValidator::validate_verdict(Verdict& verdict) {
  const TimePoint now = std::chrono::steady_clock::now();
  if (!apply_metadata(verdict, now) && !dry_runner_.needs_dry_run(verdict)) return;
  const auto promise = std::make_shared<std::promise<Verdict>>();
  std::future<Verdict> result = promise->get_future();
  continue_validation(
      std::move(verdict), [promise](Verdict validated) { promise->set_value(std::move(validated)); }, now);
  verdict = result.get();
}

void OutputValidator::validate_verdict_async(Verdict verdict, Completion complete) {
  continue_validation(std::move(verdict), std::move(complete), std::chrono::steady_clock::now());
}

void OutputValidator::continue_validation(Verdict verdict, Completion complete, TimePoint received_at) {
  if (const auto lookup = apply_metadata(verdict, received_at)) {
    topics_.refresh_topic(lookup->topic, lookup->scope,
                          [this, verdict = std::move(verdict), complete = std::move(complete), received_at]() mutable {
                            continue_validation(std::move(verdict), std::move(complete), received_at);
                          });
  } else if (dry_runner_.needs_dry_run(verdict)) {
    dry_runner_.submit_verdict(std::move(verdict), std::move(complete));
  } else {
    complete(std::move(verdict));
  }
}

std::optional<OutputValidator::Lookup> OutputValidator::apply_metadata(Verdict& verdict, TimePoint received_at) {
  using enum OutputTopicCache::Scope;
  try {
    std::ranges::for_each(verdict.emitted, broker::check_record);
  } catch (const ConfigError& error) {
    verdict = reject_output(error.what());
  }
  for (const Record& record : verdict.emitted) {
    const auto topic = topics_.find_topic(record.topic);
    if (!topic) return Lookup{record.topic, all_metadata};
    std::optional<Verdict> failure = topic->find_failure(record);
    if ((failure || !topic->known) && topic->fetched_at + max_failure_age < received_at) {
      return Lookup{record.topic, all_metadata};
    }
    if (!failure && topic->health_checked_at) {
      const auto age = received_at - *topic->health_checked_at;
      if (age > max_health_age) return Lookup{record.topic, partition_health};
      if (age > max_health_age / 2) topics_.refresh_topic(record.topic, partition_health, nullptr);
      failure = topic->find_unavailability(record);
    }
    if (failure) {
      verdict = std::move(*failure);
      break;
    }
  }
  return std::nullopt;
}

void OutputValidator::record_refused_commit(std::span<const Record> records, const ledger::Topics& topics,
                                            const std::string& node) {
  topics_.clear();
  const std::string stem = topics.name_prefix();
  std::map<std::string, OutputTopic> fetched;
  std::set<std::string> suspect_topics;
  for (const Record& record : records) {
    suspect_topics.insert(record.topic);
    if (record.topic.starts_with(stem)) continue;
    const auto [topic, inserted] = fetched.try_emplace(record.topic);
    if (inserted) topic->second = fetch_output_topic(*backend_, record.topic);
    // The topic had changed since it was cached, and its current metadata is enough to fail the call.
    if (topic->second.find_failure(record)) return;
  }
  dry_runner_.add_suspect_topics(suspect_topics, std::format("{}dry-run.{}", stem, node));
}

void OutputValidator::stop() {
  topics_.stop();
  dry_runner_.stop();
}

}  // namespace layby::subscription
