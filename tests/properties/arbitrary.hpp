#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/core.hpp>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/text.hpp"
#include "ops/formats/fields.hpp"

namespace layby::test {

/// Generates an integer in [`min_value`, `end_value`).
inline int generate_int(int min_value, int end_value) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(min_value, end_value));
}

/// Generates arbitrary values inside a property. It finds a struct's fields by reflection, so a field that a codec
/// omits fails the round trip.
struct Arbitrary {
  /// If true, strings are valid UTF-8.
  bool text = false;

  template <class T>
  [[nodiscard]] T generate() const {
    T value{};
    fill(value);
    return value;
  }

 private:
  void fill(std::string& value) const {
    value = *rc::gen::container<std::string>(rc::gen::arbitrary<char>());
    if (text) value = core::truncate_utf8(value, std::string::npos);
  }
  void fill(Duration& value) const { value = Duration{generate<Duration::rep>()}; }
  void fill(Time& value) const { value = Time{generate<Duration>()}; }
  template <class T>
  void fill(std::optional<T>& value) const {
    if (generate<bool>()) value = generate<T>();
  }
  template <class T>
  void fill(std::vector<T>& items) const {
    for (int count = generate_int(0, 4); count > 0; --count) items.push_back(generate<T>());
  }
  template <class... Types>
  void fill(std::variant<Types...>& value) const {
    boost::mp11::mp_with_index<sizeof...(Types)>(generate_int(0, sizeof...(Types)),
                                                 [&](auto index) { this->fill(value.template emplace<index>()); });
  }
  template <class T>
  void fill(T& value) const {
    if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      value = static_cast<T>(generate_int(0, boost::mp11::mp_size<boost::describe::describe_enumerators<T>>::value));
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(generate<std::underlying_type_t<T>>());
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(std::is_same_v<T, bool> ? generate_int(0, 2) : *rc::gen::arbitrary<std::int64_t>());
    } else {
      boost::pfr::for_each_field(value, [this](auto& field) { this->fill(field); });
    }
  }
};

inline constexpr Arbitrary binary_values{};
inline constexpr Arbitrary text_values{.text = true};

}  // namespace layby::test
