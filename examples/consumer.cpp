// Usage: consumer FILE
// Charges some orders on an embedded broker. For Kafka, use layby::kafka({{"bootstrap.servers", "localhost:9092"}}).

#include <iostream>
#include <vector>

#include "layby/node.hpp"

namespace {

layby::Verdict charge(const layby::Delivery& order) {
  if (order.value() == "free") return layby::reject("an order must have a price");
  // A real handler passes order.id() to the bank, which then ignores a repeat.
  return layby::ok();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: consumer FILE\n";
    return 2;
  }
  const layby::Broker broker = layby::embedded(argv[1]);
  broker.create_topic("orders", 4);
  broker.produce(std::vector<layby::Record>{{.topic = "orders", .key = "customer-1", .value = "free"},
                                            {.topic = "orders", .key = "customer-1", .value = "12.50"},
                                            {.topic = "orders", .key = "customer-2", .value = "8.00"}});

  layby::Node node{broker, "shop"};
  node.subscribe({.name = "charge", .topics = {"orders"}, .start = layby::earliest}, charge);
  // A service calls node.run(stop_token) instead.
  const layby::Counts counts = node.run_until_idle();
  std::cout << "charged " << counts.handled << ", parked " << counts.parked << ", held " << counts.held << "\n";
}
