#include "simulation/operators.hpp"

#include <algorithm>
#include <array>
#include <format>

#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <boost/json.hpp>

#include "core/json.hpp"
#include "ledger/fields.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;
namespace json = boost::json;
using Kind = Action::Kind;

http::Request to_request(const checker::SentAction& action, json::object fields) {
  if (action.kind == Kind::replace) {
    // The corrected record is healthy, or poison again.
    return {.method = "POST",
            .target =
                std::format("/v1/entries/{}/replace?action={}&wait=1s", fields.at("id").as_string().c_str(), action.id),
            .body = std::format(
                "{}{}", static_cast<char>(action.tail % 3 == 0 ? HandlerBehavior::poison : HandlerBehavior::healthy),
                action.id)};
  }
  fields["action"] = action.id;
  fields["kind"] = boost::describe::enum_to_string(action.kind, "");
  return {.method = "POST",
          .target = "/v1/actions?wait=1s",
          .body = json::serialize(json::object{{"actions", json::array{std::move(fields)}}})};
}

}  // namespace

std::optional<std::string> Operators::send_request(const Member& replica, http::Request request) {
  request.headers.push_back({"Authorization", std::format("Bearer {}", ops_token)});
  auto response = world_.network.request(replica.process.name + ":8420", request, 2500ms);
  // A replica that is behind may not know a job or an entry yet.
  if (!response || std::ranges::count(std::array{404, 409, 429, 503}, response->status) > 0) return std::nullopt;
  if (response->status == 200) return std::move(response->body);
  world_.fail(
      std::format("{} answered {} with {} {}", replica.process.name, request.target, response->status, response->body));
  return std::nullopt;
}

std::optional<json::value> Operators::send_to_any_replica(http::Request request) {
  if (ops_.get_live_members().empty()) return std::nullopt;
  const auto body = send_request(*world_.random.pick_from(ops_.get_live_members()), std::move(request));
  if (!body) return std::nullopt;
  if (world_.faults_active && world_.random.one_in(10)) {
    world_.journal.fault("lost answer to an operator");
    return std::nullopt;
  }
  return json::parse(*body);
}

void Operators::spawn_task(std::function<void()> work) {
  ++active_task_count_;
  world_.scheduler.spawn(world_.scheduler.process(), [this, work = std::move(work)] {
    work();
    if (--active_task_count_ == 0) world_.scheduler.wake(this);
  });
}

void Operators::start() {
  for (int i = 0; i < world_.plan.operator_count; ++i) spawn_task([this] { work(); });
}

void Operators::work() {
  for (world_.sleep(300ms, 1s); world_.faults_active; world_.sleep(100ms, 800ms)) {
    const auto page = send_to_any_replica({.target = "/v1/entries?limit=4"});
    if (world_.random.one_in(25))
      act_on_subscription(paused_once_ && world_.random.one_in(2) ? Kind::resume : Kind::pause);
    if (!page || page->at("entries").as_array().empty()) continue;
    if (world_.random.one_in(10)) spawn_task([this] { run_job(); });
    const json::value& entry = world_.random.pick_from(page->at("entries").as_array());
    if (world_.random.one_in(8)) read_held(entry);
    world_.sleep(0ms, world_.random.pick<Nanos>({10ms, 700ms}));
    act_on(entry);
    if (!world_.random.one_in(3)) continue;
    world_.journal.fault("racing actions");
    act_on(entry);
  }
}

std::optional<std::size_t> Operators::read_held(const json::value& entry) {
  const char* id = entry.at("entry").as_string().c_str();
  const auto page = send_to_any_replica({.target = std::format("/v1/entries/{}/held", id)});
  if (!page) return std::nullopt;
  for (const json::value& shown : page->at("records").as_array()) {
    const Log& log =
        *world_.cluster.log({shown.at("topic").as_string().c_str(), shown.at("partition").to_number<Partition>()});
    const Record& source = log.records.at(shown.at("offset").to_number<std::size_t>())->record;
    const auto value = core::get_bytes(shown.as_object(), "value");
    if (value != source.value && value.value_or("").find("action-") != 1) {
      world_.fail(std::format("ops shows offset {} in {} with another value", source.offset, id));
    }
    world_.journal.count("checked: held records that ops showed");
  }
  return page->at("records").as_array().size();
}

void Operators::inspect_held() {
  const auto page = send_to_any_replica({.target = "/v1/entries?status=unrecoverable&limit=1"});
  if (!page || page->at("entries").as_array().empty()) return;
  const json::value& entry = page->at("entries").at(0);
  if (const auto shown = read_held(entry); shown && shown != entry.at("held").to_number<std::size_t>()) {
    world_.fail(std::format("ops does not show all that {} holds", entry.at("entry").as_string().c_str()));
  }
}

void Operators::act_on(const json::value& entry) {
  const Kind kind =
      world_.random.pick({Kind::retry, Kind::retry, Kind::retry, Kind::skip, Kind::skip, Kind::skip_all,
                          Kind::mark_recoverable, Kind::mark_unrecoverable, Kind::set_retry_spec, Kind::replace});
  const std::size_t action = record_action({.kind = kind,
                                            .entry = std::string{entry.at("entry").as_string()},
                                            .head = entry.at("head").to_number<std::uint64_t>(),
                                            .tail = entry.at("tail").to_number<std::uint64_t>()});
  json::object fields{{"id", entry.at("id")}};
  if (kind == Kind::set_retry_spec) {
    fields["retry_spec"] = {{"max_retries", world_.random.between(0, 4)}, {"backoff", 100}, {"max_backoff", 400}};
  }
  const auto send_action = [this, action, request = to_request(world_.history.actions[action], std::move(fields))] {
    send(action, request);
  };
  spawn_task(send_action);
  if (!world_.random.one_in(4)) return;
  world_.journal.fault("action sent twice");
  spawn_task([this, send_action] {
    world_.sleep(0ms, world_.random.pick<Nanos>({5ms, 1s}));
    send_action();
  });
}

void Operators::act_on_subscription(Kind kind) {
  paused_once_ = true;
  const std::size_t action = record_action({.kind = kind});
  spawn_task([this, action] {
    send(action, to_request(world_.history.actions[action], {{"service", world_.history.subscription.service}}));
  });
}

std::size_t Operators::record_action(checker::SentAction action) {
  auto& actions = world_.history.actions;
  if (action.id.empty()) action.id = std::format("action-{}", actions.size());
  action.first_sent = world_.now();
  world_.journal.trace("sends {}: {} {}@{}:{}", action.id, boost::describe::enum_to_string(action.kind, ""),
                       action.entry, action.head, action.tail);
  actions.push_back(std::move(action));
  return actions.size() - 1;
}

void Operators::send(std::size_t action, const http::Request& request) {
  for (;; world_.sleep(10ms, 200ms)) {
    const auto reply = send_to_any_replica(request);
    if (reply && record_result(action, reply->as_object().contains("actions") ? reply->at("actions").at(0) : *reply))
      return;
  }
}

bool Operators::record_result(std::size_t action, const json::value& progress) {
  if (!progress.at("settled").as_bool()) return false;
  const char* result_text = progress.at("result").as_string().c_str();
  Answer::Result result{};
  checker::SentAction& sent = world_.history.actions[action];
  world_.journal.trace("receives the result of {}: {}, {}", sent.id, result_text,
                       progress.at("detail").as_string().c_str());
  if (!boost::describe::enum_from_string(result_text, result) || result != sent.result.value_or(result)) {
    world_.fail(std::format("{} was answered in two ways, the second time with '{}'", sent.id, result_text));
  }
  if (!sent.result) sent.answered = world_.now();
  sent.result = result;
  return true;
}

json::value Operators::poll_until(const http::Request& request,
                                  const std::function<bool(const json::value&)>& predicate) {
  for (;; world_.sleep(10ms, 200ms)) {
    if (auto reply = send_to_any_replica(request); reply && predicate(*reply)) return std::move(*reply);
  }
}

bool Operators::finish(Nanos deadline) {
  // A retry that was accepted before a pause has no answer until the resume, and a pause may still be on its way.
  const auto& actions = world_.history.actions;
  for (std::size_t resumed_after = 0; world_.scheduler.now() < deadline;) {
    const auto pauses = static_cast<std::size_t>(std::ranges::count_if(
        actions, [](const checker::SentAction& action) { return action.kind == Kind::pause && action.result; }));
    if (std::exchange(resumed_after, pauses) < pauses) act_on_subscription(Kind::resume);
    if (active_task_count_ == 0) return true;
    world_.scheduler.wait(this, world_.scheduler.now() + 500ms);
  }
  return false;
}

}  // namespace layby::simulation
