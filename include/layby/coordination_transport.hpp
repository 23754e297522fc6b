#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "layby/broker.hpp"
#include "layby/record.hpp"
#include "layby/role.hpp"

namespace layby {

/// A role's epoch, as the transaction coordinator reports it.
struct RoleEpoch {
  FencingToken token{};
  /// Whether the epoch comes from a transaction that is open or committed, and not from InitProducerId or an abort. It
  /// matters only for a holder whose epoch increases with each commit, so the embedded broker never sets it.
  bool in_use = false;

  bool operator==(const RoleEpoch&) const = default;
};

/// The cluster operations that a CoordinationClient uses. Implementations are thread-safe. Calls throw BrokerError.
class CoordinationTransport {
 public:
  struct ReadResult {
    /// At least the latest record of each of the role's keys.
    std::vector<Record> records;
    /// The offset at which the read ended.
    Offset end = 0;
  };

  virtual ~CoordinationTransport() = default;

  /// The coordination topic.
  [[nodiscard]] virtual std::string topic() const { return std::string{default_coordination_topic}; }
  /// The role's partition of the coordination topic.
  virtual Partition get_partition(const Role& role) = 0;
  /// Includes every record that was stored before the call, or throws.
  virtual ReadResult read(const Role& role, const std::stop_token& stop) = 0;
  /// Returns once the role has a record at or after `end`, `timeout` has passed, or `stop` fires.
  virtual void wait(const Role& role, Offset end, Duration timeout, const std::stop_token& stop) = 0;
  /// Stores a record outside any transaction.
  virtual void append(const Record& record) = 0;

  /// Starts a new epoch of the role, which fences all earlier ones, and keeps its writer.
  virtual FencingToken acquire_epoch(const Role& role, Duration transaction_timeout, const std::stop_token& stop) = 0;
  /// Stores `records`, at least one, atomically. Throws FencedError if the epoch is fenced or its writer is released.
  virtual std::vector<Offset> commit(const Role& role, FencingToken token, std::span<const Record> records) = 0;
  /// Frees the token's writer, if it is still kept.
  virtual void release(const Role& role, FencingToken token) noexcept = 0;
  virtual std::optional<RoleEpoch> describe(const Role& role) = 0;

  /// Frees all writers and connections. Later calls throw RefusedError.
  virtual void close() = 0;
};

/// A transport that follows the broker's coordination topic. The topic is created when a member first registers.
std::shared_ptr<CoordinationTransport> coordination_transport(Broker broker);

/// An in-memory cluster with fencing, for tests. Every topic has one partition. `mutex_` guards all members.
class MemoryTransport final : public CoordinationTransport {
 public:
  /// Every record that was appended or committed to `topic`.
  [[nodiscard]] std::vector<Record> records(std::string_view topic) const;

  Partition get_partition(const Role& /*role*/) override { return 0; }
  ReadResult read(const Role& role, const std::stop_token& stop) override;
  void wait(const Role& role, Offset end, Duration timeout, const std::stop_token& stop) override;
  void append(const Record& record) override;
  FencingToken acquire_epoch(const Role& role, Duration transaction_timeout, const std::stop_token& stop) override;
  std::vector<Offset> commit(const Role& role, FencingToken token, std::span<const Record> records) override;
  void release(const Role& role, FencingToken token) noexcept override;
  std::optional<RoleEpoch> describe(const Role& role) override;
  void close() override;

 private:
  std::unique_lock<std::mutex> lock_or_throw();
  Offset store_record(Record record);

  mutable std::mutex mutex_;
  std::condition_variable_any stored_;
  bool closed_ = false;
  std::map<std::string, std::vector<Record>, std::less<>> topics_;
  std::map<Role, RoleEpoch> epochs_;
  std::map<Role, FencingToken> writers_;
};

}  // namespace layby
