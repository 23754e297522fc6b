#include "ledger/packing.hpp"

#include <format>

namespace layby::ledger {

void check_version(std::int64_t version, std::string_view description) {
  if (version > format_version) {
    throw FormatError(std::format("{} has format version {}, and this layby reads up to version {}: upgrade layby",
                                  description, version, format_version));
  }
  if (version < 1) throw FormatError(std::format("{} has no format version: layby did not write it", description));
}

Unpacker::Unpacker(std::string_view in, std::string_view description) : in_(in), description_(description) {
  check_version(read<std::int64_t>(), description);
}

void Unpacker::get(std::string_view& bytes) {
  const std::uint64_t size = read_varint();
  if (size > in_.size()) fail(std::format("truncated field: length={}, remaining_bytes={}", size, in_.size()));
  bytes = in_.substr(0, size);
  in_.remove_prefix(size);
}

void Unpacker::expect_end() const {
  if (!in_.empty()) fail(std::format("{} trailing bytes", in_.size()));
}

std::uint64_t Unpacker::read_varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    if (in_.empty()) fail("truncated varint");
    const auto byte = static_cast<unsigned char>(in_.front());
    in_.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  fail("a varint exceeds 64 bits");
}

void Unpacker::fail(std::string_view reason) const {
  throw FormatError(std::format("{} is corrupt: {}", description_, reason));
}

}  // namespace layby::ledger
