// Runs the broker contract's tests on the simulated broker, with their threads as fibers.

#include "simulation/link.hpp"
#include "support/brokers.hpp"

int main(int count, char** arguments) {
  using namespace layby::simulation;
  testing::InitGoogleTest(&count, arguments);
  Random dice{1};
  Scheduler scheduler{dice, 8};
  Journal journal{scheduler, nullptr};
  Cluster cluster{scheduler, journal};
  layby::test::connect_simulated = [&] { return layby::Broker{std::make_shared<Link>(cluster)}; };
  int status = 1;
  scheduler.run([&] { status = RUN_ALL_TESTS(); });
  return status;
}
