#include "subscription/ownership/held_loader.hpp"

#include <algorithm>

#include "broker/scan.hpp"
#include "ledger/chunks.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

/// Loading competes with calls for the shard's lock and for cores. So after each batch, which takes about 1 ms, it
/// pauses for about the time that the `call_count` calls since the previous pause took.
Duration get_pause_duration(std::uint64_t call_count) { return std::min<Duration>(Duration{call_count / 500}, 15ms); }

}  // namespace

void load_held_records(const SubscriptionContext& context, const ShardHandle& handle, broker::Bounds range,
                       const std::stop_token& stop) {
  const auto read_lock = context.node.held_read_limiter.acquire_lock(range, stop);
  constexpr std::size_t bytes_per_batch = 128 * 1024;
  std::vector<std::pair<ledger::HeldRecordId, std::string>> loaded;
  std::size_t bytes = 0;
  std::uint64_t previous_success_count = context.dispatcher.get_totals().ok;
  const auto flush_batch = [&] {
    const bool is_attached = handle.update([&](Shard& shard) {
      for (const auto& [slot, held] : loaded) shard.load_held_record(slot, held);
    });
    loaded.clear();
    bytes = 0;
    return is_attached;
  };

  ledger::ChunkAssembler joiner;
  const auto load_record = [&](const RecordView& record) {
    range.start = record.offset + 1;
    if (!record.value) return true;
    const ledger::ChunkKey key = ledger::parse_chunk_key(record.key.value_or(""));
    if (auto held = joiner.add_chunk(key, *record.value)) {
      bytes += held->size();
      loaded.emplace_back(ledger::parse_held_name(key.name), std::move(*held));
    }
    if (bytes < bytes_per_batch) return true;
    const std::uint64_t success_count = context.dispatcher.get_totals().ok;
    if (const Duration pause = get_pause_duration(success_count - previous_success_count); pause > 0ms) {
      previous_success_count = success_count;
      core::sleep_for(pause, stop);
    }
    return flush_batch();
  };

  std::stop_source finished;
  const std::stop_callback forward_stop{stop, [&] { finished.request_stop(); }};
  context.run_with_retry("load its held records", finished.get_token(), [&] {
    const auto reader = context.node.backend.create_reader({.poll_timeout = Duration{10}});
    if (broker::scan(*reader, {context.topics.held(), handle.get_id()}, range, load_record, stop) && flush_batch()) {
      handle.update([](Shard& shard) { shard.finish_loading(); });
    }
    finished.request_stop();
  });
}

}  // namespace layby::subscription
