#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "layby/record.hpp"
#include "layby/verdict.hpp"

namespace layby {

/// The source of a record, and the role and term under which it is delivered.
struct Origin {
  std::string topic{};
  /// Distinguishes the topic from a deleted one of the same name.
  std::string topic_id{};
  Partition partition = 0;
  std::string role{};
  Term term{};
  /// Empty unless an operator replaced the record's value. It differs for each replacement.
  std::string correction{};
};

/// One record as it is passed to a handler. A copy is cheap and keeps the bytes alive.
class Delivery {
 public:
  /// For a handler's unit tests.
  explicit Delivery(Record record, int attempt = 1, std::string role = {}, Term term = {});

  /// `origin` must keep the bytes of `record` alive.
  Delivery(const RecordView& record, std::shared_ptr<const Origin> origin, int attempt)
      : record_(record), origin_(std::move(origin)), attempt_(attempt) {}

  /// Copies `other` with another attempt number.
  Delivery(const Delivery& other, int attempt) : Delivery(other.record_, other.origin_, attempt) {}

  [[nodiscard]] std::optional<std::string_view> key() const { return record_.key; }
  /// Empty for a tombstone.
  [[nodiscard]] std::string_view value() const { return record_.value.value_or(std::string_view{}); }
  [[nodiscard]] bool tombstone() const { return !record_.value; }
  [[nodiscard]] std::span<const HeaderView> headers() const { return record_.headers.span(); }
  /// The value of the last header with this name.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;

  [[nodiscard]] const std::string& topic() const { return origin_->topic; }
  [[nodiscard]] Partition partition() const { return origin_->partition; }
  [[nodiscard]] Offset offset() const { return record_.offset; }
  [[nodiscard]] Time timestamp() const { return record_.timestamp; }

  /// A deduplication key: equal on every delivery of this record, and unique to it. A record whose value an operator
  /// replaced has a new id.
  [[nodiscard]] std::string id() const;
  /// The number of this call for the record, from 1. A number can repeat after a crash.
  [[nodiscard]] int attempt() const { return attempt_; }
  [[nodiscard]] const std::string& role() const { return origin_->role; }
  [[nodiscard]] Term term() const { return origin_->term; }

  [[nodiscard]] const RecordView& record() const { return record_; }
  [[nodiscard]] const Origin& origin() const { return *origin_; }

 private:
  RecordView record_;
  std::shared_ptr<const Origin> origin_;
  int attempt_;
};

/// Completes a call, from any thread. Only the first verdict is used; destroying every copy without one means `retry`.
using Completion = std::function<void(Verdict)>;

/// Called concurrently from several threads, but never concurrently for one key. An exception means `retry`.
using Handler = std::function<Verdict(const Delivery&)>;

/// A handler that returns immediately and passes its verdict to the Completion later.
using AsyncHandler = std::function<void(const Delivery&, Completion)>;

}  // namespace layby
