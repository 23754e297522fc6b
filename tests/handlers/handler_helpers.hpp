#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "layby/delivery.hpp"
#include "layby/error.hpp"

namespace layby::test {

inline std::future<Verdict> begin_call(const AsyncHandler& handler, const Delivery& delivery) {
  const auto promise = std::make_shared<std::promise<Verdict>>();
  handler(delivery, [promise](Verdict verdict) { promise->set_value(std::move(verdict)); });
  return promise->get_future();
}

inline Verdict call_handler(const AsyncHandler& handler, Record record = {}) {
  return begin_call(handler, Delivery{std::move(record)}).get();
}

/// A record whose headers throw when they are read.
inline Delivery make_delivery_with_unreadable_headers() {
  struct Unreadable : Origin, HeaderViews::Source {
    [[nodiscard]] std::span<const HeaderView> parse_record_headers(std::size_t /*record*/) const override {
      throw RefusedError("cannot read the headers");
    }
  };
  const auto origin = std::make_shared<Unreadable>();
  return {RecordView{.headers = {*origin, 0}}, origin, 1};
}

/// Keys, values and headers of every byte, null and empty, and some that contain HTTP or shell syntax.
inline std::vector<Record> make_edge_case_records() {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  const std::vector<std::optional<std::string>> edge_cases{
      std::nullopt,   "",   every_byte, every_byte.substr(1), " a+b%41&c=d \n", "x\r\nlayby-term: 9\r\n\r\n",
      "$(exit 1)'\"", "é😀"};
  std::vector<Record> records{{.headers = {{"", std::nullopt}}}, {.key = "no headers"}};
  for (const auto& bytes : edge_cases) {
    records.push_back(
        {.key = bytes,
         .value = bytes,
         .headers = {{"same", bytes}, {bytes.value_or("null"), "v"}, {"same", ""}, {"same", std::nullopt}}});
  }
  return records;
}

}  // namespace layby::test
