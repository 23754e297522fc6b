#include "ops/model/event.hpp"

#include <algorithm>
#include <array>

namespace layby::ops {
namespace {

struct EventName {
  Event event;
  std::string_view name;
};

constexpr auto event_names = std::to_array<EventName>({
    {Event::unknown, "unknown"},   {Event::parked, "parked"},       {Event::updated, "updated"},
    {Event::resolved, "resolved"}, {Event::reopened, "reopened"},   {Event::requested, "requested"},
    {Event::refused, "refused"},   {Event::recovered, "recovered"}, {Event::answered, "answered"},
    {Event::noticed, "noticed"},   {Event::reported, "reported"},   {Event::commanded, "commanded"},
    {Event::stopped, "stopped"},   {Event::silent, "silent"},       {Event::lost, "lost"},
    {Event::retired, "retired"},   {Event::prepared, "prepared"},   {Event::chosen, "chosen"},
    {Event::started, "started"},   {Event::paced, "paced"},         {Event::progressed, "progressed"},
    {Event::finished, "finished"}, {Event::cancelled, "cancelled"}, {Event::counted, "counted"},
    {Event::alerted, "alerted"},   {Event::advanced, "advanced"},   {Event::erased, "erased"},
});

}  // namespace

std::string_view get_event_name(Event event) { return std::ranges::find(event_names, event, &EventName::event)->name; }

Event parse_event(std::string_view name) {
  const auto* match = std::ranges::find(event_names, name, &EventName::name);
  return match == event_names.end() ? Event::unknown : match->event;
}

}  // namespace layby::ops
