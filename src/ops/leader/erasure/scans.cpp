#include "ops/leader/erasure/scans.hpp"

#include <algorithm>
#include <string>

#include "broker/scan.hpp"

namespace layby::ops {

void scan_partition(broker::Backend& backend, const broker::TopicPartition& partition,
                    const std::function<void(const RecordView&)>& visit, const std::stop_token& stop) {
  if (!backend.find_topic(partition.topic)) return;
  const auto visit_record = [&](const RecordView& record) {
    try {
      if (record.key) visit(record);
    } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): layby did not write the record.
    }
    return true;
  };
  broker::scan_all(backend, partition, visit_record, stop);
}

void scan_entries(const View& view, const EntryFilter& filter, const std::function<void(Entry&)>& visit,
                  const std::stop_token& stop) {
  constexpr int page_size = 500;
  EntryPage page;
  do {
    page = view.get_entry_table().list_entries(filter, page.next, page_size);
    std::ranges::for_each(page.entries, visit);
  } while (page.next && !stop.stop_requested());
}

EntryFilter make_subscription_filter(const SubscriptionId& subscription) {
  return {.service = subscription.service,
          .subscription = subscription.name,
          .statuses = {Status::scheduled, Status::exhausted, Status::unrecoverable, Status::draining},
          .resolved = true};
}

Record make_tombstone(const broker::TopicPartition& partition, std::string_view key) {
  return {.topic = partition.topic, .key = std::string{key}, .partition = partition.partition};
}

}  // namespace layby::ops
