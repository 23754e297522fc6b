#include "simulation/journal.hpp"

#include <format>
#include <print>

#include "core/text.hpp"
#include "simulation/arena.hpp"

namespace layby::simulation {

void Journal::count(std::string_view what, std::uint64_t times) {
  const auto known = counts_.find(what);
  (known != counts_.end() ? known->second : counts_[std::string{what}]) += times;
}

void Journal::fault(std::string_view what, std::string_view where) {
  count(std::format("fault: {}", what));
  trace("FAULT {}{}{}", what, where.empty() ? "" : ": ", where);
}

void Journal::print(std::string_view format, std::format_args args) const {
  const Arena::Outside outside;
  std::print(trace_, "{:9.4f} {:<8} {}\n", std::chrono::duration<double>{scheduler_.now()}.count(),
             Scheduler::current() != nullptr ? scheduler_.process().name : "broker",
             core::escape_control_chars(core::truncate_utf8(std::vformat(format, args), 400)));
  // The run may be about to abort.
  std::fflush(trace_);
}

}  // namespace layby::simulation
