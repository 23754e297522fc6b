#include "ops/leader/erasure/eraser.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <utility>

#include "broker/validation.hpp"
#include "core/ids.hpp"
#include "core/text.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "ops/leader/erasure/erasure_search.hpp"
#include "ops/leader/erasure/id_erasure.hpp"
#include "ops/leader/erasure/retired_ledger_erasure.hpp"
#include "ops/leader/erasure/scans.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

bool Eraser::run_step(Aggregate& aggregate, const Router& router, Time now) {
  if (now >= next_compaction_check_at_) {
    next_compaction_check_at_ = now + 1min;
    trigger_compaction(aggregate, router, now);
  }
  if (!plan_ && !search_.valid() && now >= next_search_at_) {
    if (const auto erasure = context_.view.get_erasure_index().find_answered_erasure()) {
      start_erasure(aggregate, *erasure);
    } else if (now >= next_cleanup_at_) {
      next_cleanup_at_ = now + 15min;
      if (!context_.view.get_erasure_index().list_erasures().empty()) {
        start_search([this, now](const std::stop_token& stop) { return plan_legacy_id_cleanup(context_, now, stop); });
      }
    }
  }
  if (search_.valid()) poll_search(aggregate, now);
  if (!plan_) return false;
  if (plan_->apply_next(aggregate)) {
    plan_.reset();
    scope_.reset();
  }
  return true;
}

void Eraser::start_erasure(Aggregate& aggregate, const ActionRecord& erasure) {
  if (const auto refused = refused_commits_.extract(erasure.id)) {
    return aggregate.erasures().finish(erasure.id, Answer::Result::failed, refused.mapped());
  }
  if (std::ranges::any_of(erasure.answers,
                          [](const Answer& answer) { return answer.result != Answer::Result::done; })) {
    return finish_erasure(context_, ErasureScope{erasure}, Answer::Result::refused, "", aggregate);
  }
  scope_.emplace(erasure);
  start_search([this](const std::stop_token& stop) { return plan_erasure(context_, *scope_, archive_, stop); });
}

// A stop is requested only on destruction, so an incomplete plan is never applied.
void Eraser::start_search(std::move_only_function<ErasurePlan(std::stop_token)> search) {
  std::packaged_task<ErasurePlan(std::stop_token)> task{std::move(search)};
  search_ = task.get_future();
  search_thread_ = std::jthread{std::move(task)};
}

void Eraser::poll_search(Aggregate& aggregate, Time now) try {
  if (search_.wait_for(0s) == std::future_status::ready) plan_ = search_.get();
} catch (const Error& error) {
  if (!scope_) {
    context_.logger.warning("the cleanup of legacy entry ids failed and will be retried: {}", error.what());
  } else if (is_retriable(get_error_code(error))) {
    context_.logger.warning("erasure {} failed and will be retried: {}", scope_->get_action().id, error.what());
    next_search_at_ = now + 1s;
  } else {
    finish_erasure(context_, *scope_, Answer::Result::failed, core::truncate_utf8(error.what(), 256), aggregate);
  }
  scope_.reset();
}

// Kafka compacts a segment only after a later write has closed it. This makes that write in each topic that an erasure
// changed. Running shards make it in their own topics, on a command.
void Eraser::trigger_compaction(Aggregate& aggregate, const Router& router, Time now) const {
  constexpr Duration period = 15min;
  for (const ActionRecord& erasure : context_.view.get_erasure_index().list_erasures()) {
    const Answer* verdict = erasure.get_verdict();
    if (verdict == nullptr || erasure.request->by == ledger::system_operator) continue;
    const auto period_index = verdict->at.time_since_epoch() / period + 1;
    if (now < Time{period_index * period} + broker::compaction_deadline + 1min) continue;
    const SubscriptionId& subscription = erasure.subscription;
    const Action trigger{
        .id = std::format("compact-{}-{}", core::to_hex(core::compute_sha256(subscription.text()).substr(0, 8)),
                          period_index),
        .kind = Action::Kind::erase,
        .subscription = subscription,
        .by = std::string{ledger::system_operator},
        .note = "lets the broker compact away what was erased an hour ago",
        .erasure = Erasure{}};
    if (aggregate.actions().find(trigger.id)) continue;
    const Route route = router(trigger);
    aggregate.handle(Request{trigger}, route);
    aggregate.erasures().retract_message("none");  // A write to the command topic of the context.
    const ledger::Topics topics{context_.backend.get_names(), subscription};
    if (route.rejection_reason || (!route.has_ledger_topic && !context_.backend.find_topic(topics.archive()))) continue;

    std::vector<Record> records = make_retired_segment_rolls(context_, subscription);
    for (const std::string& topic : {topics.archive(), topics.parcels(), topics.commands()}) {
      records.push_back(make_tombstone({topic, 0}, "none/0-of-1"));
    }
    for (Record& record : records) aggregate.erasures().write_record(std::move(record), trigger.id);
  }
}

}  // namespace layby::ops
