#include "faults/traffic.hpp"

#include <algorithm>
#include <format>
#include <random>
#include <thread>

#include "faults/orders.hpp"

namespace layby::faults {
namespace {

using namespace std::chrono_literals;

Record make_order(const std::string& topic, int rate, std::mt19937_64& random) {
  // So often a second, whatever the rate, since the operators' pace does not follow it.
  const auto draw_at_frequency = [&](double times) { return std::bernoulli_distribution{times / rate}(random); };
  HandlerBehavior behavior = HandlerBehavior::healthy;
  Duration duration{random() % 6000};
  if (draw_at_frequency(5)) behavior = HandlerBehavior::slow;
  if (draw_at_frequency(10)) behavior = HandlerBehavior::flaky;
  if (draw_at_frequency(3)) behavior = HandlerBehavior::failing;
  if (draw_at_frequency(2)) behavior = HandlerBehavior::rejected;
  if (behavior != HandlerBehavior::healthy && behavior != HandlerBehavior::slow && random() % 3 == 0) duration = 24h;
  if (draw_at_frequency(0.03)) std::tie(behavior, duration) = std::pair{HandlerBehavior::down, Duration{1s}};

  const Time until = std::chrono::floor<Duration>(now()) + duration;
  Record order{.topic = topic,
               .value = std::format("{}{} ", static_cast<char>(behavior), until.time_since_epoch().count()),
               .headers = {{"trace", std::to_string(random())}}};
  // Large enough to be held in two chunks.
  if (behavior == HandlerBehavior::rejected && random() % 100 == 0) order.value->resize(600'000, '.');
  if (random() % 50 != 0) order.key = std::format("order-{}", random() % (random() % 2 == 0 ? 100 : 5000));
  return order;
}

}  // namespace

void produce_orders(const Broker& broker, const std::string& topic, int rate, std::uint64_t seed,
                    const std::stop_token& stop) {
  std::mt19937_64 random{seed};
  while (!stop.stop_requested()) {
    const auto next = std::chrono::steady_clock::now() + 100ms;
    std::vector<Record> orders(rate / 10);
    std::ranges::generate(orders, [&] { return make_order(topic, rate, random); });
    try {
      broker.produce(orders);
    } catch (const BrokerError&) {  // NOLINT(bugprone-empty-catch): the checker reads what was really stored.
    }
    std::this_thread::sleep_until(next);
  }
}

}  // namespace layby::faults
