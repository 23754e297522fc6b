// A running ops replica. An input is "METHOD TARGET\nBODY", or "PUBLISH KEY\nVALUE" for a record of its command topic.

#include <format>
#include <stdexcept>

#include <boost/algorithm/string/replace.hpp>

#include "fuzz/target.hpp"
#include "http/client.hpp"
#include "ledger/messages.hpp"
#include "ops/samples.hpp"
#include "ops/service.hpp"
#include "support/temp_directory.hpp"

namespace layby::fuzz {
namespace {

class OpsTarget {
 public:
  void publish(std::string_view key, std::string_view value) const {
    const ops::Topics topics{{}, "ops"};
    broker_.produce(std::vector<Record>{{topics.commands.topic, std::string{key}, std::string{value}}});
    service_.throw_if_failed();
  }

  void call(std::string_view method, std::string_view target, std::string_view body) {
    const http::Request request{
        std::string{method}, std::string{target}, {{"Authorization", "Bearer token"}}, std::string{body}};
    // The short timeout ends long polls.
    const http::Response response = client_.send_and_wait(request, Duration{100}).response;
    if (response.status == 500) throw std::logic_error(response.body);
    service_.throw_if_failed();
  }

 private:
  static ops::ServiceOptions options() {
    ops::ServiceOptions options{.listen = "127.0.0.1:0", .log = {}};
    options.tokens.add_token("token", {"on-call", ops::Access::operate});
    return options;
  }

  test::TempDirectory dir_;
  Broker broker_ = embedded(dir_.path() / "broker.db", {});
  ops::Service service_{broker_, options()};
  http::Client client_{http::parse_url(service_.get_url())};
};

std::string_view take_until(std::string_view& input, char end) {
  const std::string_view taken = input.substr(0, input.find(end));
  input.remove_prefix(std::min(input.size(), taken.size() + 1));
  return taken;
}

}  // namespace

std::vector<std::string> make_seeds() {
  const ParkedView view = ops::make_parked_view(1);
  const Action action = ops::make_action(view, "a1");
  std::vector<std::string> seeds;
  for (const auto& body : std::vector<decltype(OpsMessage::body)>{
           view, ops::make_resolution(ops::make_parked_view(2), Outcome::skipped), ops::make_summary(1), action,
           ops::make_answer(action, Answer::Result::done, 2)}) {
    const Record record = ledger::to_record(ledger::make_system_message(body), "commands");
    seeds.push_back(std::format("PUBLISH {}\n{}", *record.key, *record.value));
  }
  for (const std::string_view request : {
           "GET /v1/status",
           "GET /metrics",
           "GET /v1/changes?after=0&wait=1ms",
           "GET /v1/series?service=orders&since=2h",
           "GET /v1/queues?search=key",
           "GET /v1/causes?cause=bank&limit=5",
           "GET /v1/entries?service=orders&subscription=charge&topic=payments&key=key-1&status=scheduled&limit=1",
           "GET /v1/entries?search=1&since=2h&until=2027-01-02T15:04:05Z&after=1.ID",
           "GET /v1/entries/ID@0:3",
           "GET /v1/entries/ID/held?from=1&limit=2",
           "GET /v1/archive?service=orders",
           "GET /v1/subscriptions/orders/charge/seek?to=earliest",
           "GET /v1/actions?service=orders",
           "GET /v1/jobs/j1/entries",
           "POST /v1/entries/ID/replace?action=a2&note=fixed\n{}",
           "POST /v1/actions\n"
           R"({"user":"u","actions":[{"action":"a3","kind":"skip_all","id":"ID@0:3","note":"n"},)"
           R"({"action":"a4","kind":"pause","service":"orders","subscription":"charge"},{"action":"a5","id":"ID",)"
           R"("kind":"set_retry_spec","retry_spec":{"max_retries":1,"backoff":5,"max_backoff":9}}]})",
           "POST /v1/jobs\n"
           R"({"job":"j1","kind":"retry","filter":"service=orders"})",
           "POST /v1/jobs\n"
           R"({"job":"j2","kind":"skip","ids":["ID@0:3"]})",
           "POST /v1/jobs/j1/start\n"
           R"({"rate":10,"note":"n"})",
           "POST /v1/jobs/j1/rate\n"
           R"({"rate":5})",
           "POST /v1/jobs/j2/cancel\n{}",
       }) {
    seeds.push_back(boost::replace_all_copy(std::string{request}, "ID", ops::get_entry_id(view)));
  }
  return seeds;
}

void try_input(std::string_view input) {
  static OpsTarget site;
  const std::string_view method = take_until(input, ' ');
  const std::string_view target = take_until(input, '\n');
  try {
    method == "PUBLISH" ? site.publish(target, input) : site.call(method, target, input);
  } catch (const ConfigError&) {  // NOLINT(bugprone-empty-catch): HTTP cannot carry this request.
  }
}

}  // namespace layby::fuzz
