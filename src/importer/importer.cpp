#include "importer/importer.hpp"

#include <algorithm>
#include <cstdint>
#include <format>
#include <utility>

#include "core/time.hpp"
#include "importer/batch_sender.hpp"
#include "subscription/commands/action_sender.hpp"

namespace layby::importer {
namespace {

broker::TopicInfo describe_dead_letter_topic(broker::Backend& backend, const std::string& name) {
  const auto info = backend.find_topic(name);
  if (!info)
    throw RefusedError(std::format("the topic {} does not exist on {}: check its name", name, backend.get_address()));
  return *info;
}

}  // namespace

Importer::Importer(broker::Backend& backend, ImportOptions options, const ProgressCallback& progress)
    : backend_(backend),
      options_(std::move(options)),
      dead_letter_topic_(describe_dead_letter_topic(backend, options_.from_topic)),
      ledger_(backend, options_.subscription, options_.from_topic, dead_letter_topic_.id) {
  if (!options_.repeat && ledger_.has_ambiguous_mark()) {
    throw RefusedError(std::format(
        "the ledger has the progress of an import that does not name its topic, so the records of {0} may have been "
        "imported already: delete those that were from {0}, and run this once with the repeat option",
        options_.from_topic));
  }
  for (Partition partition = 0; partition < dead_letter_topic_.partition_count; ++partition) {
    end_offsets_.push_back(backend_.get_bounds({options_.from_topic, partition}, broker::Isolation::committed).end);
  }
  summary_ = plan_.emplace(backend_, options_, ledger_, end_offsets_, progress).get_summary();
}

void Importer::run_import(const Action& announcement, const ProgressCallback& progress) {
  send_announcement(announcement);
  // The batches of an interrupted import may have been committed since the plan was made.
  ledger_.catch_up();
  if (!plan_->is_current()) {
    plan_.emplace(backend_, options_, ledger_, end_offsets_, [](std::uint64_t /*done*/, std::uint64_t /*total*/) {});
  }
  const std::uint64_t remaining_count = std::min(plan_->get_summary().record_count, summary_.record_count);
  BatchSender sender{backend_, options_, ledger_, announcement};
  sender.store_routing(plan_->get_router());
  sender.send_plan(*plan_, summary_.record_count - remaining_count, summary_.record_count, progress);
}

void Importer::send_announcement(const Action& announcement) {
  Answer answer;
  try {
    answer = subscription::ActionSender{backend_}.send_action(announcement, options_.timeout);
  } catch (const BrokerError&) {
    throw;
  } catch (const ConfigError&) {
    throw;
  } catch (const Error&) {
    throw Error(std::format(
        "not every shard of {} answered within {}: nothing was imported; only its running nodes write its ledger, so "
        "start them with layby run",
        options_.subscription.text(), core::format_duration(options_.timeout)));
  }
  if (answer.result != Answer::Result::done) throw Error(std::format("{}: nothing was imported", answer.detail));
}

}  // namespace layby::importer
