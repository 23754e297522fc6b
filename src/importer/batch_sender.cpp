#include "importer/batch_sender.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <string_view>

#include "core/ids.hpp"
#include "core/time.hpp"
#include "ledger/messages.hpp"
#include "ledger/parcels.hpp"

namespace layby::importer {
namespace {

/// For each shard. An operator's command waits behind at most this many batches.
constexpr std::size_t max_batches_in_flight = 3;
constexpr std::size_t max_bytes_per_send = 8 << 20;

constexpr std::string_view resume_hint =
    "the imported records stay in the ledger, and the same command resumes after them";

bool has_reached(const ledger::Offsets& offsets, const ledger::Offsets& target) {
  return offsets.size() >= target.size() &&
         std::equal(target.begin(), target.end(), offsets.begin(), std::less_equal{});
}

}  // namespace

void BatchSender::store_routing(const DeadLetterRouter& router) {
  std::vector<std::string> payloads;
  for (const ledger::ImportBatch& batch : router.make_routing_batches()) payloads.push_back(ledger::encode(batch));
  if (payloads.empty()) return;
  const Offset last_command = send_payloads(payloads, std::vector<Partition>(payloads.size(), 0)).back();
  const core::SteadyClock clock;
  const Time deadline = clock.now() + options_.timeout;
  while (ledger_.get_shards().front().checkpoint.next_command_offset <= last_command && clock.now() < deadline) {
    ledger_.poll_or_wait(Duration{100});
  }
  if (!router.make_routing_batches().empty()) {
    throw Error(std::format("shard 0 of {} did not store the import's routing within {}: nothing was imported",
                            options_.subscription.text(), core::format_duration(options_.timeout)));
  }
}

std::vector<Offset> BatchSender::send_payloads(std::span<const std::string> payloads,
                                               std::span<const Partition> shards) {
  const std::vector<Parcel> parcels = ledger::store_payloads(backend_, topics_.parcels(), "import", payloads);
  std::vector<Record> commands;
  for (std::size_t index = 0; index < parcels.size(); ++index) {
    Action action = announcement_;
    action.id = core::generate_uuid();
    action.parcel = parcels[index];
    action.shard = shards[index];
    commands.push_back(ledger::to_record({action.id, action.by, action}, topics_.commands()));
  }
  return backend_.append(commands);
}

void BatchSender::send_plan(ImportPlan& plan, std::uint64_t done, std::uint64_t total,
                            const ProgressCallback& progress) {
  const core::SteadyClock clock;
  Time last_progress_at = clock.now();
  for (fill_windows(plan); count_in_flight() > 0; fill_windows(plan)) {
    const std::size_t previous_count = count_in_flight();
    ledger_.poll_or_wait(Duration{100});
    done += collect_committed_batches();
    progress(done, total);
    if (count_in_flight() < previous_count) last_progress_at = clock.now();
    if (clock.now() - last_progress_at > options_.timeout) {
      throw Error(std::format("no node of {} has taken records for {}, after {} of {}: {}",
                              options_.subscription.text(), core::format_duration(options_.timeout), done, total,
                              resume_hint));
    }
  }
}

std::size_t BatchSender::count_in_flight() const {
  std::size_t batch_count = 0;
  for (const auto& batches : in_flight_) batch_count += batches.size();
  return batch_count;
}

// Round robin over the shards, since one thread of a node applies all commands in order.
void BatchSender::fill_windows(ImportPlan& plan) {
  std::vector<std::string> payloads;
  std::vector<Partition> shards;
  std::vector<SentBatch*> sent;
  std::size_t bytes = 0;
  for (std::size_t depth = 0; depth < max_batches_in_flight; ++depth) {
    for (Partition shard = 0; shard < std::ssize(in_flight_) && bytes < max_bytes_per_send; ++shard) {
      if (!plan.has_batches(shard) || in_flight_[shard].size() != depth) continue;
      const auto [content, last] = plan.take_batch(shard);
      shards.push_back(shard);
      sent.push_back(&in_flight_[shard].emplace_back(
          SentBatch{content.end_offsets, last, content.ends_round, content.dead_letters.size()}));
      bytes += payloads.emplace_back(ledger::encode(content)).size();
    }
  }
  if (payloads.empty()) return;

  const std::vector<Offset> offsets = send_payloads(payloads, shards);
  for (std::size_t index = 0; index < offsets.size(); ++index) sent[index]->command_offset = offsets[index];
}

std::uint64_t BatchSender::collect_committed_batches() {
  std::uint64_t letter_count = 0;
  for (std::size_t shard = 0; shard < in_flight_.size(); ++shard) {
    const auto& [checkpoint, lifecycle, mark] = ledger_.get_shards()[shard];
    for (auto& batches = in_flight_[shard];
         !batches.empty() && batches.front().command_offset < checkpoint.next_command_offset; batches.pop_front()) {
      const SentBatch& batch = batches.front();
      const bool within_round =
          !batch.ends_round && mark.target_offsets == batch.round_end && mark.last_position >= batch.last;
      if (!within_round && !has_reached(mark.completed_offsets, batch.round_end)) {
        throw Error(std::format("shard {} has taken records from another import of {} meanwhile: {}", shard,
                                options_.from_topic, resume_hint));
      }
      letter_count += batch.letter_count;
    }
  }
  return letter_count;
}

}  // namespace layby::importer
