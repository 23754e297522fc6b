#include "checker/history_index.hpp"

#include <algorithm>
#include <cstddef>
#include <format>
#include <iterator>

#include "core/text.hpp"

namespace layby::checker {
namespace {

const SourcePosition& get_position(const RecordTrace& trace) { return trace.source->position; }

/// The number of times that the record's topic had grown when the record was produced.
std::ptrdiff_t count_earlier_growths(const History& history, const SourcePosition& place) {
  return std::ranges::count_if(history.growths, [&](const TopicGrowth& growth) {
    return growth.topic == place.topic &&
           (place.partition >= std::ssize(growth.end_offsets) || place.offset >= growth.end_offsets[place.partition]);
  });
}

}  // namespace

bool RecordTrace::succeeded_by(Term term, Instant time) const {
  return std::ranges::any_of(
      calls, [&](const Call* call) { return call->succeeded() && call->term <= term && *call->ended <= time; });
}

HistoryIndex::HistoryIndex(const History& history) : history(history) {
  traces.reserve(history.stored.sources.size());
  const auto shard_count = static_cast<Partition>(std::max<std::size_t>(history.stored.ledger.size(), 1));
  for (const SourceRecord& source : history.stored.sources) {
    traces.push_back({.source = &source, .shard = source.position.partition % shard_count});
  }
  std::ranges::sort(traces, {}, get_position);
  group_aggregates();
  for (const Call& call : history.calls) {
    if (RecordTrace* trace = find_trace(call.position, "delivered")) trace->calls.push_back(&call);
  }
  for (RecordTrace& trace : traces)
    std::ranges::sort(trace.calls, {}, [](const Call* call) { return std::pair{call->began, call}; });
  for (const SentAction& find_action : history.actions) actions_[find_action.id] = &find_action;
  index_copies();
}

void HistoryIndex::group_aggregates() {
  // Between two growths a key stays in one partition, so this order is the producer's for each key.
  std::vector<RecordTrace*> produce_order;
  produce_order.reserve(traces.size());
  for (RecordTrace& trace : traces) produce_order.push_back(&trace);
  std::ranges::stable_sort(produce_order, {}, [&](const RecordTrace* trace) {
    return count_earlier_growths(history, trace->source->position);
  });

  std::map<int, std::unordered_map<std::string_view, std::size_t>> numbers;
  for (RecordTrace* trace : produce_order) {
    const auto& [place, key, digest, produced] = *trace->source;
    const std::size_t fresh = aggregates.size();
    const std::size_t number = key ? numbers[place.topic].try_emplace(*key, fresh).first->second : fresh;
    if (number == fresh) {
      aggregates.emplace_back();
    } else {
      trace->previous = aggregates[number].back();
    }
    aggregates[number].push_back(trace);
  }
}

void HistoryIndex::index_copies() {
  for (const ArchivedCopy& copy : history.stored.archive) {
    RecordTrace* trace = find_trace(copy.position, "archived");
    if (trace == nullptr) continue;
    if (!trace->replaced && copy.digest != trace->source->digest) {
      report(Rule::copy_damaged, "the archive's copy of {} differs from it", describe(*trace));
    }
    if (trace->skipped != nullptr)
      report(Rule::action_repeated, "{} was archived again after its skip", describe(*trace));
    if (copy.skipped) trace->skipped = &copy;
    trace->replaced = trace->replaced || !copy.skipped;
  }
  for (const auto& [shard, copies] : history.stored.held) {
    for (const auto& [slot, copy] : copies) {
      RecordTrace* trace = find_trace(copy.position, "held");
      if (trace == nullptr) continue;
      if (!trace->replaced && copy.digest != trace->source->digest) {
        report(Rule::copy_damaged, "the held copy of {} differs from it", describe(*trace));
      }
      if (trace->slot) report(Rule::copy_damaged, "{} was held twice", describe(*trace));
      trace->slot = slot;
    }
  }
}

RecordTrace* HistoryIndex::find_trace(const SourcePosition& place, std::string_view what_happened) {
  const auto iterator = std::ranges::lower_bound(traces, place, {}, get_position);
  if (iterator != traces.end() && get_position(*iterator) == place) return &*iterator;
  report(Rule::unknown_record, "{}[{}]@{} was {}, and is in no source", history.topics.at(place.topic), place.partition,
         place.offset, what_happened);
  return nullptr;
}

std::span<RecordTrace> HistoryIndex::get_partition(int topic, Partition partition) {
  return {std::ranges::lower_bound(traces, SourcePosition{topic, partition, 0}, {}, get_position),
          std::ranges::lower_bound(traces, SourcePosition{topic, partition + 1, 0}, {}, get_position)};
}

const SentAction* HistoryIndex::find_action(const std::string& id) const {
  const auto iterator = actions_.find(id);
  return iterator == actions_.end() ? nullptr : iterator->second;
}

std::string HistoryIndex::describe(const RecordTrace& trace) const {
  const auto& [place, key, digest, produced] = *trace.source;
  return std::format(
      "{}[{}]@{} ({})", history.topics.at(place.topic), place.partition, place.offset,
      key ? std::format("key '{}'", core::escape_control_chars(core::truncate_utf8(*key, 40))) : "no key");
}

}  // namespace layby::checker
