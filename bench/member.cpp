// Usage: member BROKERS ROLE LEASE_MS
// Prints a line whenever it wins the role. Lines on standard input make it resign, and run again, in turn.
#include <iostream>
#include <string>
#include <thread>

#include "layby/campaign.hpp"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  layby::Elector elector{layby::kafka({{"bootstrap.servers", argv[1]}}),
                         {.lease = layby::Duration{std::stoi(argv[3])}}};
  const layby::Campaign campaign = elector.campaign(layby::Role{argv[2]}, layby::Candidacy::withdrawn);
  std::string line;
  do {
    std::optional<layby::Tenure> tenure;
    campaign.set_candidacy(layby::Candidacy::candidate);
    const std::jthread leader{[&](const std::stop_token& stop) {
      while (auto new_tenure = campaign.wait_to_lead(stop)) {
        std::cout << "leading\n" << std::flush;
        tenure = std::move(new_tenure);
      }
    }};
    std::getline(std::cin, line);
    campaign.set_candidacy(layby::Candidacy::withdrawn);
  } while (std::getline(std::cin, line));
}
