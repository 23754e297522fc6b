#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layby/clock.hpp"

namespace layby {

using Offset = std::int64_t;
using Partition = std::int32_t;

/// Identifies one leadership of a role. It increases monotonically, so a downstream store can use it as a fencing
/// token.
struct Term {
  std::int64_t value = -1;

  auto operator<=>(const Term&) const = default;
};

struct Header {
  std::string name{};
  std::optional<std::string> value{};

  bool operator==(const Header&) const = default;
};

/// A record that owns its bytes. Keys and values are arbitrary bytes, and null differs from empty.
struct Record {
  std::string topic{};
  std::optional<std::string> key{};
  std::optional<std::string> value{};
  std::vector<Header> headers{};
  /// When writing, none derives the partition from the key as Kafka's Java producer does.
  std::optional<Partition> partition{};
  /// When writing, none means the current time.
  std::optional<Time> timestamp{};
  /// Set on records that were read; ignored when writing.
  Offset offset = -1;

  bool operator==(const Record&) const = default;
};

struct HeaderView {
  std::string_view name{};
  std::optional<std::string_view> value{};
};

/// A stored record's headers. They are parsed on first access, since that costs more than the rest of a delivery.
class HeaderViews {
 public:
  /// Parses the headers of a batch's records. Thread-safe.
  class Source {
   public:
    virtual ~Source() = default;
    [[nodiscard]] virtual std::span<const HeaderView> parse_record_headers(std::size_t record_index) const = 0;
  };

  HeaderViews() = default;
  HeaderViews(std::span<const HeaderView> headers) : data_(headers.data()), index_or_count_(headers.size()) {}
  HeaderViews(const std::vector<HeaderView>& headers) : HeaderViews(std::span{headers}) {}
  HeaderViews(const Source& source, std::size_t record_index) : source_(&source), index_or_count_(record_index) {}

  [[nodiscard]] std::span<const HeaderView> span() const {
    return source_ != nullptr ? source_->parse_record_headers(index_or_count_) : std::span{data_, index_or_count_};
  }
  [[nodiscard]] auto begin() const { return span().begin(); }
  [[nodiscard]] auto end() const { return span().end(); }
  [[nodiscard]] std::size_t size() const { return span().size(); }

 private:
  const Source* source_ = nullptr;
  const HeaderView* data_ = nullptr;
  /// The record's index in `source_`, or else the count of `data_`.
  std::size_t index_or_count_ = 0;
};

/// A stored record that does not own its bytes.
struct RecordView {
  Offset offset = -1;
  Time timestamp{};
  std::optional<std::string_view> key{};
  std::optional<std::string_view> value{};
  HeaderViews headers{};

  [[nodiscard]] Record copy(std::string_view topic, Partition partition) const;
};

}  // namespace layby
