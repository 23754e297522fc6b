#include "cli/commands/demo_shop.hpp"

#include <array>
#include <format>
#include <fstream>
#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace layby::cli {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

constexpr auto order_steps = std::to_array<std::string_view>({"placed", "paid", "packed", "shipped", "delivered"});
/// The number of new orders between two steps of one order.
constexpr std::int64_t step_distance = 12;

Record make_event(std::int64_t order, std::string_view step) {
  json::object value{{"event", step}, {"order", order}, {"customer", 9'007'199'254'740'993 + order * 7919 % 5000}};
  if (step == "placed") {
    value["items"] =
        json::array{json::object{{"sku", std::format("TEA-{}", 100 + order % 37)}, {"count", 1 + order % 3}}};
    value["email"] = std::format("customer{}@example.org", order * 7919 % 5000);
  } else if (step == "paid") {
    value["amount"] = std::format("{}{}{:02}", 5 + order * 7 % 90, order % 41 == 0 ? ',' : '.', order * 13 % 100);
    value["currency"] = "EUR";
  } else if (step == "packed") {
    value["postcode"] = std::to_string(order % 300 == 77 ? order % 1000 : 10'000 + order * 631 % 89'999);
  }
  return {.topic = DemoShop::topic,
          .key = std::format("order-{}", order),
          .value = json::serialize(value),
          .headers = {{"content-type", "application/json"}, {"source", order % 3 == 0 ? "app" : "web"}}};
}

/// Empty if the event has no such field.
std::string get_text_field(const Delivery& delivery, std::string_view field) {
  const json::value value = json::parse(delivery.value());
  const json::value* field_value = value.as_object().if_contains(field);
  return field_value == nullptr ? "" : std::string{field_value->as_string()};
}

}  // namespace

std::vector<Record> DemoShop::generate_events() {
  std::vector<Record> records;
  std::int64_t order = ++order_count_;
  for (const std::string_view step : order_steps) {
    if (order > 0) records.push_back(make_event(order, step));
    order -= step_distance;
  }
  return records;
}

Verdict DemoShop::charge(const Delivery& delivery) {
  if (const std::string amount = get_text_field(delivery, "amount"); amount.contains(',') && !is_fixed()) {
    return reject(std::format("cannot read the amount \"{}\": expected a decimal point", amount));
  }
  const core::Lock lock{mutex_};
  if (std::exchange(last_offsets_[std::string{*delivery.key()}], delivery.offset()) > delivery.offset())
    ++out_of_order_count_;
  return ok();
}

Verdict DemoShop::send_receipt(const Delivery& delivery) {
  const std::string email = get_text_field(delivery, "email");
  const bool greylisted = !email.empty() && delivery.offset() % 37 == 0;
  if (greylisted && SystemClock{}.now() - delivery.timestamp() < 20s) {
    return retry(std::format("the mail server deferred {}: try again later", email));
  }
  return ok();
}

Verdict DemoShop::print_label(const Delivery& delivery) {
  const std::string postcode = get_text_field(delivery, "postcode");
  if (postcode.empty() || postcode.size() == 5) return ok();
  return reject(std::format("no carrier serves the postcode {}: it must have five digits", postcode));
}

void DemoShop::apply_fix() const { const std::ofstream marker_file{fix_path_}; }

}  // namespace layby::cli
