#include "subscription/shard/slow_key_detector.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <tuple>
#include <utility>

#include "subscription/shard/partition_reader.hpp"

namespace layby::subscription {
namespace {

constexpr Duration sample_interval = std::chrono::seconds{2};
constexpr std::size_t max_slow_keys = 3;

}  // namespace

void SlowKeyDetector::record_sample(Time now, const KeyTable& keys) {
  if (now >= sampled_at_ && now - sampled_at_ < sample_interval) return;
  sampled_at_ = now;
  slow_serial_limit_ = std::exchange(sampled_serial_, keys.get_next_serial());
}

void SlowKeyDetector::suppress_key(std::string_view entry_key) {
  suppressed_hashes_.insert(std::hash<std::string_view>{}(entry_key));
}

std::vector<SlowKey> SlowKeyDetector::find_slow_keys(const KeyTable& keys) const {
  std::vector<const KeyQueue*> slow_queues;
  keys.for_each([&](const KeyQueue& queue) {
    if (queue.get_serial() >= slow_serial_limit_ || queue.has_entry() || queue.get_unfinished().empty()) return;
    if (!queue.has_key() || !suppressed_hashes_.contains(std::hash<std::string_view>{}(queue.get_key())))
      slow_queues.push_back(&queue);
  });
  const auto last = slow_queues.begin() + static_cast<std::ptrdiff_t>(std::min(slow_queues.size(), max_slow_keys));
  std::ranges::partial_sort(slow_queues, last, [](const KeyQueue* left, const KeyQueue* right) {
    return std::tuple{right->count_unheld_records(), left->get_serial()} <
           std::tuple{left->count_unheld_records(), right->get_serial()};
  });
  slow_queues.erase(last, slow_queues.end());

  std::vector<SlowKey> slow_keys;
  for (const KeyQueue* queue : slow_queues) {
    const UnfinishedRange& first = queue->get_unfinished().front();
    slow_keys.push_back({.ref = {.topic = keys.get_topic_name(*queue), .key = queue->get_entry_key()},
                         .partition = first.source->get_origin().partition,
                         .offset = queue->is_head_loaded() ? queue->get_head_record().offset() : first.from,
                         .record_count = queue->count_unheld_records()});
  }
  return slow_keys;
}

}  // namespace layby::subscription
