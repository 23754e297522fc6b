#include "faults/operator.hpp"

#include <array>
#include <thread>

#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "core/ids.hpp"
#include "ledger/fields.hpp"

namespace layby::faults {

namespace json = boost::json;
using namespace std::chrono_literals;
using Kind = Action::Kind;

void Operator::work(const std::stop_token& stop) {
  checker::Instant deadline = checker::Instant::max();
  while ((!stop.stop_requested() || !open_.empty()) && now() < deadline) {
    std::this_thread::sleep_for(200ms);
    if (stop.stop_requested()) deadline = std::min(deadline, now() + 3min);
    try {
      if (!stop.stop_requested() && open_.size() < 50) {
        if (random_() % 3 == 0) refresh_listing();
        choose_actions();
      }
      std::vector<PendingAction*> batch = open_;
      if (sent_.size() > 20 && random_() % 3 == 0) {
        PendingAction& old = *std::prev(sent_.end(), static_cast<int>(1 + random_() % 20));
        if (old.action.result) batch.push_back(&old);
      }
      if (!batch.empty()) send(batch);
    } catch (const OpsUnavailable&) {  // NOLINT(bugprone-empty-catch): what is open is sent again.
    }
  }
}

json::value Operator::send_request(http::Request request) {
  return json::parse(deployment_.send_request(random_() % Deployment::replica_count, std::move(request)));
}

void Operator::refresh_listing() {
  listing_ = send_request({.target = "/v1/entries?limit=30"}).at("entries").as_array();
}

void Operator::choose_actions() {
  static constexpr std::array kinds{Kind::retry,
                                    Kind::retry,
                                    Kind::skip,
                                    Kind::skip,
                                    Kind::skip,
                                    Kind::skip_all,
                                    Kind::mark_recoverable,
                                    Kind::mark_unrecoverable,
                                    Kind::set_retry_spec};
  if (random_() % 300 == 0) begin_action(Kind::pause, {{"service", deployment_.names().service}});
  for (int count = 0; count < 2 && !listing_.empty(); ++count) {
    const json::value& entry = listing_[random_() % listing_.size()];
    const Kind kind = kinds.at(random_() % kinds.size());
    json::object request{{"id", entry.at("id")}};
    if (kind == Kind::set_retry_spec)
      request["retry_spec"] = {{"max_retries", 2}, {"backoff", 100}, {"max_backoff", 500}};
    begin_action(kind, std::move(request),
                 {.entry = std::string{entry.at("entry").as_string()},
                  .head = entry.at("head").to_number<std::uint64_t>(),
                  .tail = entry.at("tail").to_number<std::uint64_t>()});
  }
}

void Operator::begin_action(Kind kind, json::object request, checker::SentAction action) {
  action.id = core::generate_uuid();
  action.kind = kind;
  action.first_sent = now();
  request["action"] = action.id;
  request["kind"] = boost::describe::enum_to_string(kind, "");
  open_.push_back(&sent_.emplace_back(std::move(action), std::move(request)));
}

void Operator::send(const std::vector<PendingAction*>& batch) {
  json::array requests;
  for (const PendingAction* sent : batch) requests.push_back(sent->request);
  const json::value answers = send_request({.method = "POST",
                                            .target = "/v1/actions?wait=100ms",
                                            .body = json::serialize(json::object{{"actions", std::move(requests)}})});
  for (std::size_t i = 0; i < batch.size(); ++i) {
    checker::SentAction& action = batch[i]->action;
    const json::value& answer = answers.at("actions").at(i);
    Answer::Result result{};
    if (!boost::describe::enum_from_string(answer.at("result").as_string().c_str(), result)) continue;
    log_ += json::serialize(answer) + "\n";
    if (action.result) {
      if (action.result != result) contradictions_.push_back(json::serialize(answer));
      continue;
    }
    action.result = result;
    action.answered = now();
    std::erase(open_, batch[i]);
    if (action.kind == Kind::pause) begin_action(Kind::resume, {{"service", deployment_.names().service}});
  }
}

std::vector<checker::SentAction> Operator::actions() const {
  std::vector<checker::SentAction> actions;
  for (const PendingAction& sent : sent_) actions.push_back(sent.action);
  return actions;
}

}  // namespace layby::faults
