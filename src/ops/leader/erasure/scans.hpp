#pragma once

#include <functional>
#include <stop_token>

#include "broker/backend.hpp"
#include "ops/view/view.hpp"

// The full scans that the planners of an erasure share. They end early when `stop` is requested.
namespace layby::ops {

/// Visits each record that has a key, tombstones included. Does nothing if the topic does not exist. A FormatError
/// from `visit` skips the record, which layby did not write. Throws BrokerError.
void scan_partition(broker::Backend& backend, const broker::TopicPartition& partition,
                    const std::function<void(const RecordView&)>& visit, const std::stop_token& stop);

/// Visits the entries that match `filter`, one page at a time.
void scan_entries(const View& view, const EntryFilter& filter, const std::function<void(Entry&)>& visit,
                  const std::stop_token& stop);

/// Matches all open and resolved entries of `subscription`.
EntryFilter make_subscription_filter(const SubscriptionId& subscription);

Record make_tombstone(const broker::TopicPartition& partition, std::string_view key);

}  // namespace layby::ops
