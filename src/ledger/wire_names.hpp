#pragma once

#include <cstddef>

#include <boost/describe/enumerators.hpp>
#include <boost/mp11/list.hpp>

/// Declares the names under which members and enumerators are stored, so that renaming them in C++ changes no format.
namespace layby::wire {

/// A string literal as a template argument.
template <std::size_t Size>
struct Name {
  // NOLINTNEXTLINE(*-explicit-constructor,*-avoid-c-arrays): converts from a literal.
  consteval Name(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }

  char text[Size]{};  // NOLINT(*-avoid-c-arrays)
};

/// The member `Pointer`, stored in JSON as `WireName`.
template <auto Pointer, Name WireName>
struct Field {
  static constexpr auto pointer = Pointer;
  static constexpr const char* name = WireName.text;
  static constexpr bool omit_if_empty = false;
};

/// An optional or list member that is omitted from JSON while it is empty. Every field added to a released type is one.
template <auto Pointer, Name WireName>
struct OptionalField : Field<Pointer, WireName> {
  static constexpr bool omit_if_empty = true;
};

/// The enumerator `Value`, stored in JSON as `WireName`. The packed formats store its numeric value.
template <auto Value, Name WireName>
struct Enumerator {
  static constexpr auto value = Value;
  static constexpr const char* name = WireName.text;
};

/// The Field list of a type that has a LAYBY_WIRE_STRUCT.
template <class T>
using Fields = decltype(get_wire_fields(static_cast<T**>(nullptr)));

template <class T>
concept Struct = requires { typename Fields<T>; };

}  // namespace layby::wire

/// Lists the Fields of `Type`, in the order of its packed form. Use it in the namespace of `Type`.
#define LAYBY_WIRE_STRUCT(Type, ...) ::boost::mp11::mp_list<__VA_ARGS__> get_wire_fields(Type**);

/// Lists the Enumerators of `Type`, in the namespace of `Type`. It replaces BOOST_DESCRIBE_ENUM: Boost.Describe's
/// `enum_to_string`, `enum_from_string` and `describe_enumerators` use the wire names.
#define LAYBY_WIRE_ENUM(Type, ...) ::boost::mp11::mp_list<__VA_ARGS__> boost_enum_descriptor_fn(Type**);
