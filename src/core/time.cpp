#include "core/time.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <format>
#include <locale>
#include <sstream>

#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::core {
namespace {

using namespace std::chrono_literals;

struct DurationUnit {
  std::string_view suffix;
  Duration length;
};

constexpr std::array<DurationUnit, 5> units{{{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};
constexpr Duration max_duration = 3653 * 24h;
constexpr std::string_view digits = "0123456789";

}  // namespace

Duration parse_duration(std::string_view text) {
  const auto make_error = [&](std::string_view reason) {
    return ConfigError(
        std::format("'{}' is not a duration: {}", escape_control_chars(truncate_utf8(text, 80)), reason));
  };
  Duration total{};
  std::string_view remaining = text;
  do {
    std::uint32_t count = 0;
    const auto [end, error] = std::from_chars(remaining.data(), remaining.data() + remaining.size(), count);
    remaining.remove_prefix(end - remaining.data());
    const std::string_view suffix = remaining.substr(0, remaining.find_first_of(digits));
    const auto* unit = std::ranges::find(units, suffix, &DurationUnit::suffix);
    if (error != std::errc{} || unit == units.end()) {
      throw make_error("write whole numbers with units, such as 500ms, 10s, 3m or 1h30m");
    }
    total += count * unit->length;
    if (total > max_duration) throw make_error("the maximum is ten years");
    remaining.remove_prefix(suffix.size());
  } while (!remaining.empty());
  return total;
}

std::string format_duration(Duration duration) {
  if (duration <= 0ms) return std::format("{}{}", duration.count(), duration == 0ms ? "s" : "ms");
  std::string text;
  for (const DurationUnit& unit : units) {
    if (duration >= unit.length) text += std::format("{}{}", duration / unit.length, unit.suffix);
    duration %= unit.length;
  }
  return text;
}

Time parse_time(std::string_view text) {
  // std::chrono::parse has no field for a fraction of unknown length, nor one for both Z and a numeric offset.
  std::string normalized{text};
  Duration fraction{};
  const std::size_t seconds_separator = text.find(':', text.find(':') + 1);
  const std::size_t dot = text.find_first_not_of(digits, seconds_separator + 1);
  if (seconds_separator < dot && dot < text.size() && text[dot] == '.') {
    const std::size_t end = std::min(text.find_first_not_of(digits, dot + 1), text.size());
    std::string milliseconds{text.substr(dot + 1, end - dot - 1)};
    milliseconds.resize(3, '0');
    fraction = Duration{std::stoi(milliseconds)};
    normalized.erase(dot, end - dot);
  }
  if (normalized.ends_with('Z')) normalized.replace(normalized.size() - 1, 1, "+00");

  for (const char* format : {"%FT%T%Ez", "%FT%T%z", "%FT%T %Ez", "%FT%T %z"}) {
    std::istringstream stream{normalized};
    stream.imbue(std::locale::classic());
    std::chrono::sys_seconds time;
    if (stream >> std::chrono::parse(format, time) && stream.peek() == std::istringstream::traits_type::eof()) {
      return time + fraction;
    }
  }
  throw ConfigError(std::format("'{}' is not a time: write a date, a time and a zone, such as 2027-01-02T15:04:05Z",
                                escape_control_chars(truncate_utf8(text, 80))));
}

std::string format_time(Time time) { return std::format("{:%FT%TZ}", time); }

}  // namespace layby::core
