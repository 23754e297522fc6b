#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <boost/endian/conversion.hpp>

#include "layby/error.hpp"

/// The primitive types of Kafka's protocol, which the embedded broker's file uses too. Integers are big-endian.
namespace layby::broker::wire {

class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  template <class T>
  void write_integer(T value) {
    std::array<unsigned char, sizeof(T)> bytes{};
    boost::endian::endian_store<T, sizeof(T), boost::endian::order::big>(bytes.data(), value);
    out_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  void write_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_ += static_cast<char>(value | 0x80);
    out_ += static_cast<char>(value);
  }

  /// The length as a `Length`, then the bytes.
  template <class Length>
  void write_sized(std::string_view bytes) {
    write_integer(static_cast<Length>(bytes.size()));
    out_ += bytes;
  }

  /// A varint of the length plus one, or 0 for null, then the bytes.
  void write_compact(std::optional<std::string_view> bytes) {
    write_varint(bytes ? bytes->size() + 1 : 0);
    if (bytes) out_ += *bytes;
  }

 private:
  std::string& out_;
};

/// Never reads past its input: it throws RefusedError, naming `source`.
class Reader {
 public:
  Reader(std::string_view in, std::string_view source) : in_(in), source_(source) {}

  [[nodiscard]] bool empty() const { return in_.empty(); }

  [[nodiscard]] std::string_view get_remaining() const { return in_; }

  std::string_view read_bytes(std::uint64_t count) {
    if (count > in_.size()) throw_truncated();
    const std::string_view field = in_.substr(0, count);
    in_.remove_prefix(count);
    return field;
  }

  template <class T>
  T read_integer() {
    const auto* data = reinterpret_cast<const unsigned char*>(read_bytes(sizeof(T)).data());
    return boost::endian::endian_load<T, sizeof(T), boost::endian::order::big>(data);
  }

  std::uint64_t read_varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = read_integer<std::uint8_t>();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw_truncated();
  }

  /// Null reads as empty.
  template <class Length>
  std::string_view read_sized() {
    const auto length = read_integer<Length>();
    return read_bytes(length == -1 ? 0 : static_cast<std::uint64_t>(length));
  }

  std::optional<std::string_view> read_compact() {
    const std::uint64_t length = read_varint();
    if (length == 0) return std::nullopt;
    return read_bytes(length - 1);
  }

 private:
  [[noreturn]] void throw_truncated() const {
    throw RefusedError(std::string{source_} + " is damaged: a field is truncated");
  }

  std::string_view in_;
  std::string_view source_;
};

}  // namespace layby::broker::wire
