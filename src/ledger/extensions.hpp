#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include "ledger/packing.hpp"

/// The extension section of a packed value: tagged fields that a reader may ignore. In a topic it is the record's
/// `extension_header`, so that the value stays readable for every release; in memory it follows the value.
namespace layby::ledger {

/// A member of `Struct` that is stored under `tag`. A tag is never reused for another meaning.
template <class Struct, class Field>
struct ExtensionField {
  std::uint64_t tag;
  Field Struct::* member;
};

/// `fields` is a tuple of ExtensionField. A member that has its default value is omitted.
template <class Struct, class Fields>
std::string pack_extensions(const Struct& value, const Fields& fields) {
  std::string section;
  const auto append_field = [&]<class Field>(const ExtensionField<Struct, Field>& field) {
    if (value.*field.member != Field{}) section.append(pack(field.tag, pack(value.*field.member)), 1);
  };
  std::apply([&](const auto&... field) { (append_field(field), ...); }, fields);
  return section;
}

/// Reads a packed value and the extension section after it, and skips unknown tags. Throws FormatError.
template <class Struct, class Fields>
Struct unpack_extended(std::string_view bytes, std::string_view description, const Fields& fields) {
  Unpacker unpacker{bytes, description};
  auto value = unpacker.read<Struct>();
  while (!unpacker.at_end()) {
    const auto tag = unpacker.read<std::uint64_t>();
    const auto body = unpacker.read<std::string_view>();
    const auto read_field = [&]<class Field>(const ExtensionField<Struct, Field>& field) {
      if (field.tag == tag) value.*field.member = unpack<Field>(body, description);
    };
    std::apply([&](const auto&... field) { (read_field(field), ...); }, fields);
  }
  return value;
}

}  // namespace layby::ledger
