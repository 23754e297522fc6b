// Each test makes the product misbehave, by changing what passes through its seams, and names the rule that must
// notice.

#include <algorithm>
#include <format>
#include <print>

#include <gtest/gtest.h>

#include "checker/checker.hpp"
#include "ledger/messages.hpp"
#include "simulation/simulate.hpp"

namespace layby::simulation {
namespace {

using checker::Rule;
using Records = Interceptors::Records;

void expect_caught(Rule rule, Bug bug, Scenario scenario = Scenario::baseline) {
  bool caught = false;
  const Options options{.bug = std::move(bug), .scenario = scenario, .convergence_timeout = std::chrono::seconds{15}};
  simulate(1, 300, options, [&](const Report& report) {
    caught = report.violated_rules.contains(std::string{checker::get_rule_name(rule)});
    if (caught) std::print("caught by seed {}\n", report.seed);
    return !caught;
  });
  EXPECT_TRUE(caught) << checker::get_rule_name(rule);
}

bool is_in(const Record& record, std::string_view kind) {
  return record.topic == std::format("layby.billing.default.{}", kind);
}
bool is_checkpoint(const Record& record) { return is_in(record, "ledger") && record.key == ledger::checkpoint_key; }

Interceptors edit_commits(const std::function<void(Records&)>& edit) {
  return {.commit = [edit](Cluster&, Records records) {
    edit(records);
    return std::vector<Records>{std::move(records)};
  }};
}

Interceptors drop_records(const std::function<bool(const Record&)>& is_dropped) {
  return edit_commits([is_dropped](Records& records) { std::erase_if(records, is_dropped); });
}

void edit_checkpoint(Record& record, const std::function<void(ledger::Checkpoint&)>& edit) {
  if (!is_checkpoint(record)) return;
  ledger::Checkpoint checkpoint = ledger::decode_checkpoint(*record.value);
  edit(checkpoint);
  record.value = ledger::encode(checkpoint);
}

template <class Body>
void edit_message(Record& record, const std::function<void(Body&)>& edit) {
  if (!record.topic.ends_with(".commands") || !record.value || !record.value->contains("\"request_id\"")) return;
  OpsMessage message = ledger::decode_message(*record.value);
  if (auto* body = std::get_if<Body>(&message.body)) edit(*body);
  record.value = ledger::encode(message);
}

TEST(PlantedBug, NoFence) { expect_caught(Rule::deposed_write, {.fences = false}); }

TEST(PlantedBug, CheckpointBeforeHold) {
  const auto commit = [](Cluster&, Records records) -> std::vector<Records> {
    if (!is_checkpoint(records.back()) || !is_in(records.front(), "held")) return {records};
    return {{records.back()}, {records.begin(), records.end() - 1}};
  };
  expect_caught(Rule::record_lost, {.node = {.commit = commit}});
}

TEST(PlantedBug, CheckpointOmitsUnfinishedKeys) {
  const auto clear_unfinished_keys = [](Records& records) {
    edit_checkpoint(records.back(), [](ledger::Checkpoint& checkpoint) {
      for (ledger::Position& position : checkpoint.positions) position.pending_keys.clear();
    });
  };
  expect_caught(Rule::record_lost, {.node = edit_commits(clear_unfinished_keys)});
}

TEST(PlantedBug, SkipWithoutArchive) {
  expect_caught(Rule::record_lost,
                {.node = drop_records([](const Record& record) { return is_in(record, "archive"); })});
}

TEST(PlantedBug, HeldRecordsAreNeverDeleted) {
  expect_caught(Rule::copy_left_behind,
                {.node = drop_records([](const Record& record) { return is_in(record, "held") && !record.value; })});
}

TEST(PlantedBug, KeysAreIgnored) {
  const auto read = [](Record& record) {
    if (record.topic == "orders") record.key.reset();
  };
  expect_caught(Rule::out_of_order, {.node = {.read = read}});
}

TEST(PlantedBug, TakeoverStartsFromTheBeginning) {
  const auto read = [](Record& record) {
    edit_checkpoint(record, [](ledger::Checkpoint& checkpoint) {
      for (ledger::Position& position : checkpoint.positions) position = {position.topic, position.partition};
    });
  };
  expect_caught(Rule::delivered_again, {.node = {.read = read}});
}

TEST(PlantedBug, OneCallAtATime) {
  expect_caught(Rule::healthy_key_waited, {.plan = [](Plan& plan) { plan.subscription.concurrency = 1; }});
}

TEST(PlantedBug, HangingCallsKeepAllCallSlots) {
  const Bug bug{.plan = [](Plan& plan) { plan.subscription.concurrency = 1; }};
  expect_caught(Rule::healthy_key_waited, bug, Scenario::hanging_keys);
  expect_caught(Rule::healthy_key_waited, bug, Scenario::hanging_retries);
}

TEST(PlantedBug, OneFailingKeyCountsAsAnOutage) {
  const Bug bug{.plan = [](Plan& plan) { plan.subscription.outage_after = 1; }};
  expect_caught(Rule::healthy_key_waited, bug, Scenario::failing_keys);
}

TEST(PlantedBug, TakeoverLosesTheHandlersWait) {
  const auto read = [](Record& record) {
    if (!is_in(record, "ledger") || !record.value || !record.key->starts_with(ledger::entry_prefix)) return;
    ledger::Entry entry = ledger::decode_entry(*record.value);
    if (entry.next_retry_at) entry.next_retry_at = entry.last_failed_at;
    record.value = ledger::encode(entry);
  };
  expect_caught(Rule::wait_ignored, {.node = {.read = read}}, Scenario::throttled_keys);
}

TEST(PlantedBug, OutageIsNotDetected) {
  const Bug bug{.plan = [](Plan& plan) { plan.subscription.outage_after = 0; }};
  expect_caught(Rule::outage_parked_keys, bug, Scenario::handler_outage);
  expect_caught(Rule::outage_spent_retry, bug, Scenario::handler_outage);
}

TEST(PlantedBug, RefusedOutputIsDropped) {
  const auto is_invalid = [](const Record& record) { return record.topic == "receipts" && !record.headers.empty(); };
  expect_caught(Rule::record_lost, {.node = drop_records(is_invalid)}, Scenario::refused_outputs);
}

TEST(PlantedBug, OneRefusalIsAttributedToAllLaterOutputs) {
  const auto commit = [](const Cluster& cluster, Records records) {
    if (cluster.journal.counts().contains("broker: records refused")) {
      for (Record& record : records) {
        if (record.topic == "receipts") record.headers = {{std::string{invalid_record_header}, std::nullopt}};
      }
    }
    return std::vector<Records>{std::move(records)};
  };
  expect_caught(Rule::healthy_key_parked, {.node = {.commit = commit}}, Scenario::refused_outputs);
}

TEST(PlantedBug, KeysInAddedPartitionsCountAsNewKeys) {
  static constexpr int initial_partition_count = 2;
  const auto configure = [](Plan& plan) { plan.subscription.shards = plan.partition_count = initial_partition_count; };
  const auto read = [](Record& record) {
    if (record.topic == "orders" && record.key && record.partition >= initial_partition_count) *record.key += "-moved";
  };
  expect_caught(Rule::out_of_order, {.node = {.read = read}, .plan = configure}, Scenario::source_growth);
}

TEST(PlantedBug, EmittingOutsideTheTransaction) {
  const auto commit = [](Cluster& cluster, Records records) {
    std::erase_if(records, [&](Record record) {
      if (record.topic != "receipts") return false;
      record.partition = 0;
      record.timestamp = Time{};
      cluster.append(record);
      return true;
    });
    return std::vector<Records>{std::move(records)};
  };
  expect_caught(Rule::emitted_wrongly, {.node = {.commit = commit}});
}

TEST(PlantedBug, DroppedResolution) {
  const auto append = [](Records& records) {
    for (Record& record : records) {
      if (record.key && record.key->starts_with("resolution/")) record.value.reset();
    }
  };
  expect_caught(Rule::outcome_untrue, {.node = {.append = append}});
}

TEST(PlantedBug, OpsDropsUpdates) {
  const auto read = [](Record& record) {
    if (record.value && record.value->contains(R"("event":"updated")")) record.value = "{}";
  };
  expect_caught(Rule::view_differs, {.ops = {.read = read}});
}

TEST(PlantedBug, SkipAppliedTwice) {
  const auto read = [](Record& record) {
    edit_message<Action>(record, [](Action& action) {
      if (action.kind != Action::Kind::skip || action.tail < action.head + 2) return;
      action.kind = Action::Kind::skip_all;
      action.tail = action.head + 2;
    });
  };
  expect_caught(Rule::action_hit_wrong_target, {.node = {.read = read}});
}

TEST(PlantedBug, TakeoverLosesTheAppliedActions) {
  const auto read = [](Record& record) {
    edit_checkpoint(record, [](ledger::Checkpoint& checkpoint) {
      checkpoint.next_command_offset = 0;
      checkpoint.recent_action_ids.clear();
    });
  };
  expect_caught(Rule::action_repeated, {.node = {.read = read}});
}

TEST(PlantedBug, EveryAnswerSaysDone) {
  const auto append = [](Records& records) {
    for (Record& record : records)
      edit_message<Answer>(record, [](Answer& answer) { answer.result = Answer::Result::done; });
  };
  expect_caught(Rule::answer_untrue, {.node = {.append = append}});
}

}  // namespace
}  // namespace layby::simulation
