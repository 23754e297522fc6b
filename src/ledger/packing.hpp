#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "layby/clock.hpp"
#include "layby/error.hpp"
#include "ledger/wire_names.hpp"

/// The binary form of ledger and held records: a version byte, then the fields in the order in which they are
/// described. docs/formats.md has the rules. Changing a description changes the stored format.
namespace layby::ledger {

inline constexpr int format_version = 1;

/// Throws FormatError unless this version of layby reads `version`.
void check_version(std::int64_t version, std::string_view description);

/// A type with a LAYBY_WIRE_STRUCT or, if it is never stored as JSON, a BOOST_DESCRIBE_STRUCT.
template <class T>
concept Described = wire::Struct<T> || boost::describe::has_describe_members<T>::value;

template <Described T, class Visit>
void for_each_field(Visit visit) {
  if constexpr (wire::Struct<T>) {
    boost::mp11::mp_for_each<wire::Fields<T>>(visit);
  } else {
    boost::mp11::mp_for_each<boost::describe::describe_members<T, boost::describe::mod_public>>(visit);
  }
}

class Packer {
 public:
  /// If `out` is null, it only counts the bytes.
  explicit Packer(char* out) : out_(out) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void put(T value) {
    auto number = static_cast<std::uint64_t>(value);
    for (; number >= 0x80; number >>= 7) put_byte(static_cast<char>(number | 0x80));
    put_byte(static_cast<char>(number));
  }
  void put(Duration duration) { put(duration.count()); }
  void put(Time time) { put(time.time_since_epoch()); }
  void put(std::string_view bytes) {
    put(bytes.size());
    if (out_ != nullptr) bytes.copy(out_ + size_, bytes.size());
    size_ += bytes.size();
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(std::span<const T> items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(std::span<const T>{items});
  }
  template <Described T>
  void put(const T& value) {
    for_each_field<T>([&](auto field) { this->put(value.*field.pointer); });
  }

 private:
  void put_byte(char byte) {
    if (out_ != nullptr) out_[size_] = byte;
    ++size_;
  }

  char* out_;
  std::size_t size_ = 0;
};

/// Throws FormatError. String views point into the input.
class Unpacker {
 public:
  /// Reads the version byte. `description` names the record in errors.
  Unpacker(std::string_view in, std::string_view description);

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void get(T& value) {
    const std::uint64_t raw = read_varint();
    value = static_cast<T>(raw);
    if (static_cast<std::uint64_t>(value) != raw) fail("an integer is out of range for its field");
  }
  void get(Duration& duration) { duration = Duration{static_cast<Duration::rep>(read_varint())}; }
  void get(Time& time) { time = Time{Duration{static_cast<Duration::rep>(read_varint())}}; }
  void get(std::string_view& bytes);
  void get(std::string& bytes) { bytes = read<std::string_view>(); }
  template <class T>
  void get(std::optional<T>& value) {
    if (read<bool>()) value = read<T>();
  }
  template <class T>
  void get(std::vector<T>& items) {
    for (std::uint64_t count = read_varint(); count > 0; --count) items.push_back(read<T>());
  }
  template <Described T>
  void get(T& value) {
    for_each_field<T>([&](auto field) { this->get(value.*field.pointer); });
  }

  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }

  [[nodiscard]] bool at_end() const { return in_.empty(); }
  void expect_end() const;

 private:
  std::uint64_t read_varint();
  [[noreturn]] void fail(std::string_view reason) const;

  std::string_view in_;
  std::string_view description_;
};

template <class... Values>
std::string pack(const Values&... values) {
  // Measured first, so that the result is allocated once and has no slack.
  Packer counter{nullptr};
  (counter.put(values), ...);
  std::string out(1 + counter.size(), static_cast<char>(format_version));
  Packer packer{out.data() + 1};
  (packer.put(values), ...);
  return out;
}

template <class T>
T unpack(std::string_view bytes, std::string_view description) {
  Unpacker unpacker{bytes, description};
  T value = unpacker.read<T>();
  unpacker.expect_end();
  return value;
}

}  // namespace layby::ledger
