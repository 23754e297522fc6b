#include "simulation/simulate.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <format>
#include <optional>
#include <print>

#include <boost/describe/class.hpp>
#include <boost/json.hpp>
#include <malloc.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/assert.hpp"

namespace layby::simulation {

BOOST_DESCRIBE_STRUCT(Report, (), (seed, failures, violated_rules, fingerprint, counts))

namespace {

/// Killed processes leave their SQLite databases and files open.
constexpr std::uint64_t seeds_per_child = 100;

[[noreturn]] void run_child(std::uint64_t first, std::uint64_t end, const Options& options, std::FILE* reports) {
  // SQLite's memory would otherwise go back to the system and come again with each replica.
  mallopt(M_TRIM_THRESHOLD, 1 << 30);  // NOLINT(concurrency-mt-unsafe)
  for (std::uint64_t seed = first; seed < end; ++seed) {
    const itimerval processor_time{.it_value = {.tv_sec = 30}};
    setitimer(ITIMER_VIRTUAL, &processor_time, nullptr);
    std::print(reports, "{}\n", boost::json::serialize(boost::json::value_from(run_seed(seed, options))));
    std::fflush(reports);
  }
  _exit(0);
}

std::optional<Report> read_report(std::FILE* reports) {
  std::string line;
  for (int byte = std::fgetc(reports); byte != '\n'; byte = std::fgetc(reports)) {
    if (byte == EOF) return std::nullopt;
    line += static_cast<char>(byte);
  }
  return boost::json::value_to<Report>(boost::json::parse(line));
}

}  // namespace

void simulate(std::uint64_t first, std::uint64_t count, const Options& options,
              const std::function<bool(const Report&)>& take) {
  bool should_continue = true;
  for (std::uint64_t seed = first; should_continue && seed < first + count;) {
    const std::uint64_t end = std::min(seed + seeds_per_child, first + count);
    std::array<int, 2> ends{};
    std::fflush(nullptr);
    LAYBY_ASSERT(pipe(ends.data()) == 0);
    const pid_t child = fork();
    LAYBY_ASSERT(child >= 0);
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) run_child(seed, end, options, fdopen(ends[1], "w"));

    std::FILE* reports = fdopen(ends[0], "r");
    LAYBY_ASSERT(reports != nullptr);
    for (std::optional<Report> report; should_continue && (report = read_report(reports)); ++seed)
      should_continue = take(*report);
    if (!should_continue) kill(child, SIGKILL);
    std::fclose(reports);
    int status = 0;
    waitpid(child, &status, 0);
    if (should_continue && seed < end) {
      const bool hung = WTERMSIG(status) == SIGVTALRM;
      should_continue =
          take({seed++, hung ? "the run hung\n" : std::format("the run died of signal {}\n", WTERMSIG(status))});
    }
  }
}

}  // namespace layby::simulation
