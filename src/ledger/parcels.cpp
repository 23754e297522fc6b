#include "ledger/parcels.hpp"

#include <format>

#include "broker/scan.hpp"
#include "core/ids.hpp"
#include "core/text.hpp"
#include "ledger/chunks.hpp"

namespace layby::ledger {

std::string compute_payload_digest(std::string_view payload) { return core::to_hex(core::compute_sha256(payload)); }

std::vector<Parcel> store_payloads(broker::Backend& backend, const std::string& topic, std::string_view label,
                                   std::span<const std::string> payloads) {
  std::vector<Parcel> parcels;
  std::vector<Record> chunks;
  for (const std::string& payload : payloads) {
    // Until the chunks are stored, `from` and `to` are indexes into `chunks`.
    Parcel& parcel = parcels.emplace_back(Parcel{.name = std::format("{}.{}", label, core::generate_uuid()),
                                                 .from = std::ssize(chunks),
                                                 .size = payload.size(),
                                                 .digest = compute_payload_digest(payload)});
    append_chunks(chunks, {topic, 0}, parcel.name, payload);
    parcel.to = std::ssize(chunks);
  }
  const std::vector<Offset> offsets = backend.append(chunks);
  for (Parcel& parcel : parcels) {
    parcel.from = offsets[parcel.from];
    parcel.to = offsets[parcel.to - 1] + 1;
  }
  return parcels;
}

std::optional<std::string> fetch_payload(broker::Reader& reader, const std::string& topic, const Parcel& parcel,
                                         const std::stop_token& stop) try {
  const std::string key_prefix = parcel.name + "/";
  std::string payload;
  const auto append_chunk = [&](const RecordView& record) {
    if (record.value && record.key.value_or("").starts_with(key_prefix)) payload += *record.value;
    return true;
  };
  if (parcel.from < 0 || !broker::scan(reader, {topic, 0}, {parcel.from, parcel.to}, append_chunk, stop))
    return std::nullopt;
  if (payload.size() != parcel.size || compute_payload_digest(payload) != parcel.digest) return std::nullopt;
  return payload;
} catch (const broker::OutOfRangeError&) {
  return std::nullopt;
}

}  // namespace layby::ledger
