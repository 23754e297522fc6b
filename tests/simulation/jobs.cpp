// An operator's bulk job, from its preview to the last answer.

#include <algorithm>
#include <format>

#include <boost/describe/enum_to_string.hpp>
#include <boost/json.hpp>

#include "ledger/fields.hpp"
#include "ops/model/job.hpp"
#include "ops/model/model.hpp"
#include "simulation/operators.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;
namespace json = boost::json;
using Kind = Action::Kind;

http::Request make_post(std::string target, const json::object& body) {
  return {.method = "POST", .target = std::move(target), .body = json::serialize(body)};
}

std::size_t get_count(const json::value& job, std::string_view name) { return job.at(name).to_number<std::size_t>(); }

bool is_finished(const json::value& job) { return !job.at("ended_at").is_null() && get_count(job, "pending") == 0; }

}  // namespace

void Operators::run_job() {
  const std::string id = std::format("bulk{}", ++job_count_);
  const std::string path = "/v1/jobs/" + id;
  const Kind kind = world_.random.pick({Kind::retry, Kind::retry, Kind::skip, Kind::skip_all, Kind::mark_recoverable});
  const json::object command{
      {"job", id}, {"kind", boost::describe::enum_to_string(kind, "")}, {"filter", "service=billing"}};
  json::value job =
      poll_until(make_post("/v1/jobs", command), [](const json::value& now) { return now.at("state") != "preparing"; });

  // A preview expires if the next leader's clock is far ahead.
  const auto set = send_to_any_replica({.target = path + "/entries"});
  if (!set || is_finished(job) || set->at("entries").as_array().size() != get_count(job, "entries")) return;
  const std::size_t first_action = world_.history.actions.size();
  for (const json::value& member : set->at("entries").as_array()) {
    const auto seen = ops::EntryVersion::parse(member.at("id").as_string());
    record_action(
        {ops::make_job_action_id(id, get_count(member, "index")), kind, seen.entry, seen.head, seen.tail.value()});
  }

  world_.sleep(0ms, 500ms);
  const json::object start{{"rate", world_.random.pick({2, 10, 1000})}};
  for (const bool cancels = world_.random.one_in(4); !is_finished(job); world_.sleep(50ms, 400ms)) {
    const http::Request request = job.at("started_at").is_null() && !world_.random.one_in(4)
                                      ? make_post(path + "/start", start)
                                  : cancels ? make_post(path + "/cancel", {})
                                            : http::Request{.target = path};
    if (auto now = send_to_any_replica(request)) job = std::move(*now);
  }
  world_.journal.count(std::format("jobs {}", job.at("state").as_string().c_str()));
  collect_job_results(path, job, first_action);
}

void Operators::collect_job_results(const std::string& path, const json::value& job, std::size_t first_action) {
  const std::size_t sent = get_count(job, "entries") - get_count(job, "unsent");
  const json::value set = poll_until({.target = path + "/entries"}, [&](const json::value& now) {
    const auto settled = [](const json::value& member) { return member.at("settled").as_bool(); };
    return static_cast<std::size_t>(std::ranges::count_if(now.at("entries").as_array(), settled)) == sent;
  });
  for (std::size_t index = 0; index < get_count(job, "entries"); ++index) {
    // What was never sent must have as little effect as what was refused.
    record_result(first_action + index,
                  index < sent ? set.at("entries").at(index)
                               : json::object{{"settled", true}, {"result", "refused"}, {"detail", "unsent"}});
  }
  for (const char* result : {"done", "failed", "refused", "not_parked"}) {
    const auto has_result = [&](const json::value& member) { return member.at("result") == result; };
    if (static_cast<std::size_t>(std::ranges::count_if(set.at("entries").as_array(), has_result)) !=
        get_count(job, result)) {
      world_.fail(std::format("{} has the wrong count of '{}'", path, result));
    }
  }
}

}  // namespace layby::simulation
