#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ledger/formats.hpp"

namespace layby::ledger {

/// Encoded values in the order of their numbers. Adjacent values share one allocation, since a map node and an
/// allocation for each would double the memory of a million entries. `set` invalidates every view and iterator.
class EncodedTable {
 public:
  using Item = std::pair<SequenceNumber, std::string_view>;

  class Iterator {
   public:
    Iterator() = default;
    Iterator(const EncodedTable& table, std::optional<Item> item) : table_(&table), item_(item) {}

    const Item& operator*() const { return *item_; }
    const Item* operator->() const { return &*item_; }
    Iterator& operator++() {
      return *this = table_->lower_bound(SequenceNumber{static_cast<std::uint64_t>(item_->first) + 1});
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !item_; }

   private:
    const EncodedTable* table_ = nullptr;
    std::optional<Item> item_;
  };

  /// None erases.
  void set(SequenceNumber number, std::optional<std::string_view> value);

  [[nodiscard]] std::optional<std::string_view> find(SequenceNumber number) const;
  [[nodiscard]] bool contains(SequenceNumber number) const { return find(number).has_value(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// At the first value with this number or a higher one.
  [[nodiscard]] Iterator lower_bound(SequenceNumber number) const;
  [[nodiscard]] Iterator begin() const { return lower_bound(SequenceNumber{}); }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

 private:
  /// A page is a sequence of (slot, length, value), in slot order.
  std::map<std::uint64_t, std::string> pages_;
  std::size_t size_ = 0;
};

}  // namespace layby::ledger
