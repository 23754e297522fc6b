// Usage: crashing_node -b HOSTS|--data FILE SERVICE TOPIC
// Prints each record's value, and dies on the value "killer".

#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include "layby/node.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  layby::Node node{args.at(0) == "-b" ? layby::kafka({{"bootstrap.servers", args.at(1)}}) : layby::embedded(args.at(1)),
                   args.at(2),
                   {.lease = std::chrono::seconds{2}}};
  node.subscribe({.topics = {args.at(3)}, .start = layby::earliest}, [](const layby::Delivery& delivery) {
    if (delivery.value() == "killer") std::raise(SIGKILL);
    std::puts(std::string{delivery.value()}.c_str());
    std::fflush(stdout);
    return layby::ok();
  });
  node.run_until_idle();
}
