#pragma once

#include <cstddef>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "ledger/state.hpp"
#include "subscription/shard/ledger_writer.hpp"

namespace layby::subscription {

/// The resolutions and answers that ops has yet to receive. Each is committed with the change that it reports, and
/// stays in the ledger until it is delivered. Guarded by the shard's lock.
class Outbox {
 public:
  using Message = std::variant<Resolution, Answer>;

  Outbox(const ledger::State& committed, std::size_t max_size) : committed_(committed), max_size_(max_size) {}

  void add(ledger::SequenceNumber number, Message message) { uncommitted_.emplace_back(number, std::move(message)); }
  [[nodiscard]] std::size_t count_uncommitted() const { return uncommitted_.size(); }

  /// Deletes the resolutions of `entry_key`, and removes all but the result from its answers. Returns the ids of the
  /// entries that those messages referred to. Call it directly before `write`.
  std::vector<std::string> erase_key(std::string_view entry_key, const LedgerWriter& writer);
  void write(const Stamp& stamp, const LedgerWriter& writer);
  void finish_commit();

  /// The oldest committed messages that are not delivered, still encoded.
  [[nodiscard]] std::vector<std::pair<ledger::SequenceNumber, std::string>> list_undelivered(
      std::size_t max_count) const;
  [[nodiscard]] std::size_t count_undelivered() const { return committed_.outbox().size() - removed_.size(); }
  /// Returns whether the next commit must delete the message.
  bool mark_delivered(ledger::SequenceNumber number);

 private:
  const ledger::State& committed_;
  std::size_t max_size_;
  std::vector<std::pair<ledger::SequenceNumber, Message>> uncommitted_;
  /// Still in the committed state, but delivered or dropped.
  std::set<ledger::SequenceNumber> removed_;
};

}  // namespace layby::subscription
