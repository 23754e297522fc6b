// Usage: leader FILE
// Two members take turns at a role, and the first then tries to write as if it still led. They would be two processes,
// on layby::kafka({{"bootstrap.servers", "localhost:9092"}}), each in a loop around wait_to_lead.

#include <iostream>
#include <string>
#include <vector>

#include "layby/campaign.hpp"
#include "layby/error.hpp"

namespace {

/// Stands for a store outside Kafka. In SQL: UPDATE report SET text = :text, term = :term WHERE term <= :term
class Report {
 public:
  bool write(layby::Term term, const std::string& text) {
    if (term < highest_) return false;
    highest_ = term;
    text_ = text;
    return true;
  }

 private:
  layby::Term highest_{};
  std::string text_;
};

void bill(const std::string& member, const layby::Tenure& tenure, Report& report) {
  // The broker guards this write: it stores all the records or none, and none once there is a successor.
  try {
    tenure.commit(std::vector<layby::Record>{{.topic = "invoices", .key = "customer-1", .value = "12.50"}});
    std::cout << member << ": committed\n";
  } catch (const layby::FencedError&) {
    std::cout << member << ": commit refused\n";
  }
  // The term guards this one. Checking tenure.stop_token() first would not: the process can freeze after the check.
  const bool written = report.write(tenure.term(), "billed by " + member);
  std::cout << member << (written ? ": reported\n" : ": report refused\n");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: leader FILE\n";
    return 2;
  }
  const layby::Broker broker = layby::embedded(argv[1]);
  broker.create_topic("invoices", 1);
  const layby::Role role{"billing"};
  Report report;

  layby::Elector ann{broker, {.member = layby::MemberId{"ann"}}};
  const layby::Campaign anns_campaign = ann.campaign(role);
  const layby::Tenure first = anns_campaign.wait_to_lead().value();
  bill("ann", first, report);

  layby::Elector bob{broker, {.member = layby::MemberId{"bob"}}};
  const layby::Campaign bobs_campaign = bob.campaign(role);
  anns_campaign.set_candidacy(layby::Candidacy::withdrawn);
  first.resign();
  const layby::Tenure second = bobs_campaign.wait_to_lead().value();
  bill("bob", second, report);

  bill("ann", first, report);
}
