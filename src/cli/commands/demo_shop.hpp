#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/mutex.hpp"
#include "layby/delivery.hpp"

namespace layby::cli {

/// The demo's application: a generator of order events, and three handlers with different failure modes. Any thread may
/// call the handlers.
class DemoShop {
 public:
  static constexpr const char* topic = "orders";

  /// The bug is fixed while this file exists.
  explicit DemoShop(std::filesystem::path fix_path) : fix_path_(std::move(fix_path)) {}

  /// Creates one order, and advances earlier orders by one step. For one thread.
  std::vector<Record> generate_events();

  /// Rejects an amount such as "12,50" until the bug is fixed.
  Verdict charge(const Delivery& delivery);
  /// Fails transiently for some orders, as if a mail server deferred the message.
  static Verdict send_receipt(const Delivery& delivery);
  /// Rejects an invalid postcode, so the record must be replaced or skipped.
  static Verdict print_label(const Delivery& delivery);

  void apply_fix() const;
  [[nodiscard]] bool is_fixed() const { return std::filesystem::exists(fix_path_); }
  /// The number of events that `charge` received after a later event of the same order.
  [[nodiscard]] int get_out_of_order_count() const { return out_of_order_count_; }

 private:
  std::filesystem::path fix_path_;
  std::int64_t order_count_ = 0;
  core::Mutex mutex_;
  std::map<std::string, Offset> last_offsets_ LAYBY_GUARDED_BY(mutex_);
  std::atomic<int> out_of_order_count_ = 0;
};

}  // namespace layby::cli
