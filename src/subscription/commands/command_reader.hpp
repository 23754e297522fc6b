#pragma once

#include <map>
#include <thread>

#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Follows a subscription's command topic, and applies the commands in order to each shard of this node, from the
/// shard's next command offset. All state belongs to `thread_`.
class CommandReader {
 public:
  /// `wakeup` is notified when a shard is attached, since the shard's offset may be below `position_`.
  CommandReader(const SubscriptionContext& context, broker::Reader& reader, core::AutoResetEvent& wakeup);

 private:
  void follow_commands(const std::stop_token& stop);
  std::optional<Offset> register_shards();
  [[nodiscard]] std::optional<Action> decode_action(const RecordView& record) const;
  void deliver_action(const Action& action, Offset offset, const std::stop_token& stop);
  std::optional<std::string> fetch_parcel(const Action& action, Partition id, Offset offset,
                                          const std::stop_token& stop);
  void advance_shards(Offset next_offset) const;
  void skip_expired_commands();

  const SubscriptionContext& context_;
  broker::Reader& reader_;
  core::AutoResetEvent& wakeup_;
  /// Created for the first parcel.
  std::unique_ptr<broker::Reader> parcel_reader_;
  /// Where the next batch starts.
  Offset position_ = 0;
  /// The shards, each in one term, that have received every command below `position_`.
  std::map<Partition, Term> shard_terms_;
  std::jthread thread_;
};

}  // namespace layby::subscription
