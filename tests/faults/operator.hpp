#pragma once

#include <cstdint>
#include <list>
#include <random>
#include <stop_token>
#include <string>
#include <vector>

#include <boost/json/object.hpp>

#include "checker/history.hpp"
#include "faults/deployment.hpp"

namespace layby::faults {

/// Acts on whatever is parked, through any replica and often on an old listing, and sends some actions again.
class Operator {
 public:
  Operator(Deployment& deployment, std::uint64_t seed) : deployment_(deployment), random_(seed) {}

  /// Once `stop` fires it starts nothing new, and returns when every action has its answer or none comes for minutes.
  void work(const std::stop_token& stop);

  [[nodiscard]] std::vector<checker::SentAction> actions() const;
  /// Actions that got two different answers.
  [[nodiscard]] const std::vector<std::string>& contradictions() const { return contradictions_; }
  /// Each answer, on a line.
  [[nodiscard]] const std::string& log() const { return log_; }

 private:
  struct PendingAction {
    checker::SentAction action;
    boost::json::object request;
  };

  void refresh_listing();
  void choose_actions();
  void begin_action(Action::Kind kind, boost::json::object request, checker::SentAction action = {});
  void send(const std::vector<PendingAction*>& batch);
  boost::json::value send_request(http::Request request);

  Deployment& deployment_;
  std::mt19937_64 random_;
  boost::json::array listing_;
  std::vector<PendingAction*> open_;
  std::list<PendingAction> sent_;
  std::vector<std::string> contradictions_;
  std::string log_;
};

}  // namespace layby::faults
