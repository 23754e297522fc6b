// simulate FIRST_SEED RUNS [SCENARIO]: runs the seeds, and traces the first that fails. A single run is always traced.

#include <charconv>
#include <format>
#include <optional>
#include <print>
#include <span>
#include <string>

#include <boost/describe/enum_from_string.hpp>
#include <boost/mp11/algorithm.hpp>

#include "simulation/simulate.hpp"

namespace {

using namespace layby::simulation;

std::optional<std::uint64_t> parse(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool valid = error == std::errc{} && end == text.data() + text.size() && number < (std::uint64_t{1} << 62);
  return valid ? std::optional{number} : std::nullopt;
}

std::string list_scenarios() {
  std::string names;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Scenario>>(
      [&](auto enumerator) { names += std::format(" {}", enumerator.name); });
  return names;
}

}  // namespace

int main(int count, char** arguments) {
  const bool has_valid_count = count == 3 || count == 4;
  const auto first = has_valid_count ? parse(arguments[1]) : std::nullopt;
  const auto runs = has_valid_count ? parse(arguments[2]) : std::nullopt;
  if (!first || !runs || *runs == 0) {
    std::print(stderr, "give the first seed and the number of runs, as whole numbers: make simulate SEED=7 RUNS=100\n");
    return 2;
  }

  std::optional<Scenario> scenario;
  if (count == 4 && !boost::describe::enum_from_string(arguments[3], scenario.emplace())) {
    std::print(stderr, "SCENARIO={} is unknown; expected one of:{}\n", arguments[3], list_scenarios());
    return 2;
  }
  const std::string scenario_argument = scenario ? std::format(" SCENARIO={}", arguments[3]) : "";

  Counts totals;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  simulate(*first, *runs, {.scenario = scenario, .trace = *runs == 1 ? stdout : nullptr}, [&](const Report& report) {
    for (const auto& [what, times] : report.counts) totals[what] += times;
    for (const std::string& rule : report.violated_rules) ++totals["seeds that broke " + rule];
    ++(report.passed() ? passed : failed);
    if (!report.passed()) {
      if (failed == 1 && *runs > 1)
        simulate(report.seed, 1, {.scenario = scenario, .trace = stdout}, [](const Report&) { return true; });
      std::print("seed {0} failed; replay it with: make simulate SEED={0}{1}\n{2}", report.seed, scenario_argument,
                 report.failures);
    }
    if ((passed + failed) % 5000 == 0) std::print("{} seeds so far, of which {} failed\n", passed + failed, failed);
    return true;
  });
  for (const auto& [what, times] : totals) std::print("{:>14} {}\n", times, what);
  std::print("{} passed, {} failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}
